//! The second function, and phone numbers.

use serde_json::json;

use super::by_hand::{bearer, get, post};
use super::{Service, TOKEN, numbers};

#[test]
fn a_set_changes_its_function_with_its_key_and_keeps_its_clients() {
    let service = Service::of("a\nb\n");
    let cost = || service.query("a\n", "--json").json()["bytes"].as_u64().unwrap();
    assert!(cost() > 40_000);
    service.publish("a\n", "--function voprf").assert_fails_with("set rotate");
    service.tacita("set rotate --key key --set set --function voprf listed").assert_prints("");
    assert_eq!((cost(), service.read("key").lines().count()), (169, 2));

    service.update(&numbers(0..1100), "", "").assert_fails_with("--capacity");
    assert_eq!(service.publish(numbers(1000..1100), "--json").json()["function"], "voprf");
    service.update("x\n", "1000\n", "").assert_prints("");
    service.query(numbers(0..1030) + "x\n", "").assert_prints(&(numbers(1001..1030) + "x\n"));
    service.query("x\n", "--protocol paper").assert_fails_with("not for the set's function");
    service.query("x\n1000\n", "--evidence evidence").assert_prints("x\n");
    service
        .tacita("set verify --public-key key.pub evidence")
        .assert_prints("present x\nabsent 1000\n");
}

#[test]
fn a_post_is_charged_and_refused_as_a_session_is() {
    let service = Service::new();
    service.publish("a\n", "--function voprf").assert_prints("");
    service.write("tokens", format!("{TOKEN} 1027"));
    service.write("token", TOKEN);
    let server = service.serve("--tokens tokens");
    let query = |items: String| {
        service.query(items, &format!("{} --token-file token --json", server.flag())).json()
    };

    // Its first batch would fit.
    assert_eq!(query(numbers(0..1028))["error"], "over_quota");
    assert_eq!(query(numbers(0..1025) + "a\n")["matches"], json!(["a"]));
    assert_eq!(query("a\n".into())["matches"], json!(["a"]));
    assert_eq!(query("a\n".into())["error"], "over_quota");

    let point = base16ct::lower::decode_vec(
        "c803e2cc6b05fc15064549b5920659ca4a77b2cca6f04f6b357009335476ad4e",
    )
    .unwrap();
    let request = |protocol: u8, body: &[u8]| {
        [&[0x50, 1, protocol][..], &[0; 32], &[0, 0, 0, 1], body].concat()
    };
    for (token, body, status) in [
        ("stranger", request(3, &point), 401),
        (TOKEN, request(3, &point), 409),
        (TOKEN, request(3, &[0; 32]), 400),
        (TOKEN, request(1, &point.repeat(2)), 422),
        (TOKEN, vec![0; 40_000], 413),
    ] {
        assert_eq!(post(&server.address, "/v1/voprf", &bearer(token), &body).status, status);
    }
    assert_eq!(get(&server.address, "/v1/voprf", &bearer(TOKEN)).status, 405);
}

#[test]
fn every_spelling_of_a_phone_number_finds_it() {
    let service = Service::new();
    service
        .publish("phone\n020 7946 0958\n+1 202 555 0123\n", "--normalize phone --region gb")
        .assert_prints("");
    let spellings = "+44 20 7946 0958\n020 7946 0958\n0044 20 7946 0958\n+44 (0)20 7946 0958\n001 202 555 0123\n";
    service.query(format!("{spellings}020 7946 0959\n"), "--region GB").assert_prints(spellings);
    service.update("", "(202) 555-0123\n", "--region US").assert_prints("");
    service
        .query("+12025550123\n+442079460958\n", "--evidence evidence")
        .assert_prints("+442079460958\n");
    service
        .tacita("set verify --public-key key.pub evidence")
        .assert_prints("absent +12025550123\npresent +442079460958\n");

    service
        .query("+442079460958\n020 7946 0958\n", "")
        .assert_fails_with("line 2: it is not a whole phone number");
    service.query("020 7946 0958\n", "--region UK").assert_fails_with("such as GB");
    service.publish("1\n", "--normalize digits --region GB").assert_fails_with("--normalize phone");
    service.publish("1\n", "--normalize digits,phone").assert_fails_with("not both");
}
