//! Labels, from the files that users have to what a query prints.

use std::fs;

use serde_json::json;

use super::Service;

const PASSWORD: &str = "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8";
const HUNTER2: &str = "F3BBBD66A63D4BF1747940578EC3D0103530E21D";

#[test]
fn a_breach_list_keeps_its_counts_if_asked_and_says_so_if_not() {
    let (service, list) = (Service::new(), format!("{PASSWORD}:52256179\r\n{HUNTER2}:0\r\n"));
    assert!(service.publish(&list, "--normalize sha1").stderr.contains("counts are dropped"));
    service.query("password\nhunter2\n", "").assert_prints("password\n");
    service.publish(&list, "--labels").assert_prints("");
    service.query("password\nhunter2\n", "").assert_prints("password\t52256179\n");

    let output =
        service.update(&format!("{PASSWORD}:52256180\n{HUNTER2}: 9\n"), "", "--json").json();
    assert_eq!(json!([output["added"], output["relabelled"], output["items"]]), json!([1, 1, 2]));
    service.query("password\nhunter2\n", "").assert_prints("password\t52256180\nhunter2\t9\n");
    service.update(&format!("{PASSWORD}\n"), "", "").assert_fails_with("no item has a label");
    service.update("", &format!("{PASSWORD}:1\n"), "--compact").assert_prints("");
    service.query("password\nhunter2\n", "").assert_prints("hunter2\t9\n");
}

#[test]
fn each_way_to_save_labels_gives_the_same_ones() {
    let service = Service::new();
    for (file, flags) in [
        ("ash\tFraxinus, L.\nelm\t\noak\tQuercus\n", "--labels"),
        ("\u{feff}ash\tFraxinus, L.\r\n\r\nelm\r\n\tnothing\r\noak\tQuercus", "--labels"),
        (
            "tree,name\nash,\"Fraxinus, L.\"\nelm\noak,Quercus\n",
            "--column tree --label-column name",
        ),
        (
            "tree, name\nash,\"Fraxinus, L.\"\nelm, \noak, Quercus\n",
            "--column tree --label-column name",
        ),
        (
            "My trees\n\nNAME;Id;Tree\nFraxinus, L.;1;ash\n;2;elm\n;;\nQuercus;3;oak\n",
            "--column tree --label-column name",
        ),
    ] {
        service.publish(file, flags).assert_prints("");
        service
            .query("oak\nelm\nfir\nash\n", "")
            .assert_prints("oak\tQuercus\nelm\t\nash\tFraxinus, L.\n");
    }
    for (file, flags, message) in [
        ("ash\tx\noak Quercus\n", "--labels", "line 2: it has no tab"),
        ("ash,x\noak,y\n", "--labels", "line 1: it has no tab"),
        ("1\tash\tx\n2\toak\ty\n", "", "line 1: it looks like a table"),
        ("tree,name\nash,x\n", "--column tree", "give --label-column"),
        (&format!("{PASSWORD}:1\n"), "--labels", "--normalize sha1"),
        ("ash\noak\n", "", "no item has a label"),
        ("tree,name\nash,x\n", "--column tree --label-column latin", "names no column \"latin\""),
        (
            "tree,id,name\nash,1,x\noak,y\n",
            "--column tree --label-column name",
            "line 3: it has 2 fields",
        ),
        ("ash\tx\n", "--labels --no-labels", "does not go with"),
    ] {
        service.publish(file, flags).assert_fails_with(message);
    }
    service.write("one.csv", "ash,x\n");
    service
        .tacita("set update --key key --set set --remove one.csv")
        .assert_fails_with("looks like a table");
    service.publish("ash\n", "--no-labels").assert_prints("");
    service.query("ash\n", "").assert_prints("ash\n");
    service.update("oak\tQuercus\n", "", "--labels").assert_fails_with("the set has none");
}

#[test]
fn a_label_that_is_too_long_is_an_error_and_loses_nothing() {
    let (service, line) = (Service::new(), |len| format!("ash\tx\noak\t{}\n", "y".repeat(len)));
    assert_eq!(service.publish(line(17), "--labels --json").json()["label_length"], 32);
    service.publish(line(1025), "").assert_fails_with("line 2: the label has 1025 bytes");
    service.publish(line(5), "--label-length 4").assert_fails_with("line 2: the label has 5 bytes");
    service.update(&line(33), "", "").assert_fails_with("larger --label-length");
    service.query("ash\noak\n", "").assert_prints(&line(17));
    service.update(&line(32), "", "").assert_prints("");
    service.query("ash\noak\n", "").assert_prints(&line(32));
    for (len, length) in [(1, 32), (1024, 1024)] {
        assert_eq!(service.publish(line(len), "--json").json()["label_length"], length);
        service.query("ash\noak\n", "").assert_prints(&line(len));
    }
}

#[test]
fn a_label_stays_text_and_is_never_on_disk_in_the_clear() {
    let service = Service::new();
    let file = b"item,label\na,\"one\ntwo\tthree\"\nb,\x1b[2J\xff\xe2\x80\xae\n\"c\td\",visible\n";
    service.publish(file, "--column item --label-column label --encoding raw").assert_prints("");
    let output = service.query("a\nb\nc\td\n", "");
    output.assert_prints("a\tone\\ntwo\\tthree\nb\t\\u{1b}[2J\\xff\\u{202e}\nc\\td\tvisible\n");
    assert_eq!(service.query("a\n", "--json").json()["labels"], json!(["one\ntwo\tthree"]));
    for name in service.files("set", "") {
        let bytes = fs::read(service.path(&format!("set/{name}"))).unwrap();
        assert!(!bytes.windows(7).any(|part| part == b"visible"));
    }
}

#[test]
fn shards_give_what_one_run_does_under_either_function_and_two_labels_draw_a_warning() {
    let service = Service::new();
    for function in ["ovuf", "voprf"] {
        let flags = format!("--labels --function {function} --capacity 9");
        let output = service.publish(
            "a\t1\nb\ta label of twenty bytes\nc\t3\nd\t4\na\t5\nd\t6\n",
            &format!("{flags} --new-key"),
        );
        assert!(output.stderr.contains("dropped 2 labels"), "{output:?}");
        for share in ["0/2", "1/2"] {
            service
                .tacita(&format!(
                    "set publish --key key --out {function} --shard {share} {flags} listed"
                ))
                .assert_prints("");
        }
        service
            .tacita(&format!("set merge --key key --out merged-{function} {function}"))
            .assert_prints("");
        let merged = service.files(&format!("merged-{function}"), ".data");
        assert!(service.files("set", ".data").contains(&merged[0]));
        service.query("b\nc\ne\n", "").assert_prints("b\ta label of twenty bytes\nc\t3\n");
    }
    service
        .tacita("set merge --key key --out set ovuf --new-key")
        .assert_fails_with("another function");
}

#[test]
fn an_item_that_looks_like_a_counted_digest_can_be_listed_and_removed() {
    let (service, item) = (Service::new(), format!("{PASSWORD}:1"));
    service.publish(format!("{item}\tx\n{item}0\n"), "--labels --literal").assert_prints("");
    service.update("ash\ty\n", &format!("{item}\n"), "").assert_prints("");
    let output = service.query(format!("{item}\n{item}0\nash\n"), "--literal");
    output.assert_prints(&format!("{item}0\t\nash\ty\n"));
}
