//! A service lists the SHA-1 digests of leaked passwords. A user checks two passwords without showing them,
//! and gets evidence that anyone can verify.

use ovuf::rand_core::UnwrapErr;
use ovuf::set::{
    Change, Contents, Evidence, Files, Finding, Manifest, Parameters, Rule, Rules, Segment,
    SigningKey,
};
use ovuf::{Client, Error, PrivateKey, Protocol, Request, Server, Step};

const BREACH: [&str; 2] = [
    "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8:52256179",
    "7C4A8D09CA3762AF61E59520943DC26494F8941B:1",
];

fn main() -> Result<(), Error> {
    let rng = &mut UnwrapErr(getrandom::SysRng);

    // The service publishes `files` and `manifest`.
    let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
    let (rules, parameters) = (Rules::new(&[Rule::Sha1])?, Parameters::new(1000, 80)?);
    let (mut set, mut files) =
        (Contents::new("leaks", key.public_key(), rules, parameters), Files::new());
    let mut listed = Vec::new();
    for line in BREACH {
        listed.extend(rules.listed_item(line.as_bytes())?.map(|item| item.to_vec()));
    }
    set.segments.push(Segment::from_tags(Change::Add, parameters, key.tags(&listed), &mut files)?);
    let manifest = Manifest::sign(&set, 0..u64::MAX, None, &signer)?;

    // The user checks them, and learns from the manifest to hash each password.
    let manifest = Manifest::from_bytes(manifest.as_bytes(), &signer.verifying_key())?;
    let set = manifest.contents();
    set.segments.iter().try_for_each(|segment| segment.check(&files))?;
    let passwords = ["password", "nine quiet herons"];
    let mut items = Vec::new();
    for password in passwords {
        items.push(set.rules.try_query_item(password.as_bytes())?.expect("it is not empty"));
    }
    let items: Vec<_> = items.iter().map(|item| item.as_slice()).collect();

    let (mut client, request) = Client::start(&set.key, Protocol::Vole, &items, rng)?;
    let (server, mut reply) = Server::start(&key, &Request::from_bytes(&request)?, rng)?;
    let mut server = Some(server);
    let values = loop {
        match client.step(&reply)? {
            Step::Done(values) => break values,
            Step::Send(next, message) => {
                client = next;
                (server, reply) = server.expect("the server has the last word").step(&message)?;
            }
        }
    };
    for (password, leaked) in passwords.iter().zip(set.contains(&values, &files)?) {
        println!("{password:?} is {}", if leaked { "leaked" } else { "not listed" });
    }

    let evidence = Evidence::collect(set, items[0], &values[0], &files)?;
    assert_eq!(evidence.verify(&manifest)?, Finding::Present(items[0]));
    println!("{} bytes of evidence convince a third party", evidence.to_bytes().len());
    Ok(())
}
