//! Both functions and both ways of fetching, against a plain map.

use std::collections::BTreeMap;

use tacita_core::Prg;
use tacita_set::machine::{Candidate, Exchange, Expected, Followed, Lookup, Version};
use tacita_set::ovuf::set::{Change, Contents, Files, Parameters, Segment, SigningKey};
use tacita_set::ovuf::{PrivateKey, Request, Server, Tag};
use tacita_set::publisher::Labelled;
use tacita_set::tables::{self, Offer, Responder};
use tacita_set::{ErrorKind, Fetch, Function, Manifest, Query, Rules};

use crate::common::{Home, Running, found, kind};

/// With labels of 128 bytes, so many items get a table.
const LARGE: usize = 2000;
const ROUNDS: usize = 7;

/// Random updates, of which those in `large` add enough for a table.
fn follows_a_plain_map(function: Function, large: &[usize]) {
    let (home, prg) = (Home::new(), &mut Prg::new(&[function as u8; 32]));
    let mut below = |bound: usize| usize::from(u16::from_le_bytes(prg.bytes())) % bound;
    let publisher = home.publisher().function(function).label_len(128).capacity(3 * LARGE as u64);
    let (mut plain, mut parties, mut most_tables) = (BTreeMap::new(), None, 0);

    for round in 0..ROUNDS {
        // A few items come and go often, and the rest fill the tables.
        let bulk = (0..LARGE).filter(|_| large.contains(&round)).map(|n| 100 + round * LARGE + n);
        let added: BTreeMap<_, _> =
            (bulk.chain((0..8).map(|_| below(20))).collect::<Vec<_>>().into_iter())
                .map(|item| (item.to_string(), format!("{item}·").repeat(below(12))))
                .collect();
        let removed: Vec<_> = (0..round.min(1) * 5).map(|_| below(20).to_string()).collect();
        let before = plain.clone();
        plain.extend(added.clone());
        plain.retain(|item, _| !removed.contains(item));
        if round == 0 {
            publisher.publish(Labelled::new(&added)).unwrap();
        } else {
            let update = publisher.update().unwrap().add(Labelled::new(&added)).unwrap();
            let updated = update.remove(removed.iter()).unwrap().commit().unwrap();
            let kept = plain.iter().filter(|(item, _)| before.contains_key(*item));
            let changed = kept.clone().filter(|(item, label)| before[*item] != **label).count();
            let counts = [plain.len() - kept.clone().count(), before.len() - kept.count(), changed];
            assert_eq!(
                [updated.added, updated.removed, updated.relabelled],
                counts.map(|n| n as u64)
            );
            assert!(updated.manifest.contents().segments().len() <= 9 && !updated.compacted);
        }

        let (_, clients) = parties.get_or_insert_with(|| {
            let running = Running::start(home.server().set(home.path("set")).unwrap());
            let client = |fetch, cache| {
                let set = format!("http://{}/sets/set", running.address);
                home.client_of(set, &running.address)
                    .fetch(fetch)
                    .cache(home.path(cache))
                    .build()
                    .unwrap()
            };
            let clients = [client(Fetch::Download, "whole"), client(Fetch::Private, "rows")];
            (running, clients)
        });
        let asked: Vec<_> =
            (0..20).chain([100, 101 + round * LARGE]).map(|n| n.to_string()).collect();
        for (client, retrieves) in clients.iter().zip([false, true]) {
            let tables = Offer::all(client.refresh().unwrap().manifest().contents()).count();
            let answers = client.lookup(&asked).unwrap();
            let labels = asked.iter().map(|item| plain.get(item).map(String::as_bytes));
            assert!(answers.iter().map(|answer| answer.label()).eq(labels), "round {round}");
            assert_eq!(answers.tables(), if retrieves { tables } else { 0 });
            most_tables = most_tables.max(tables);
        }
    }
    assert_eq!(most_tables, large.len());
}

#[test]
fn the_papers_function_follows_a_plain_map() {
    follows_a_plain_map(Function::Ovuf, &[0, ROUNDS - 1]);
}

#[test]
fn the_voprf_follows_a_plain_map_through_a_fold_of_its_table() {
    follows_a_plain_map(Function::Voprf, &[3]);
}

fn first_version(manifest: &Manifest, signer: &SigningKey) -> Version {
    let candidate =
        Candidate::verify(manifest.as_bytes(), &Expected::new(signer.verifying_key().into()), 0);
    let Followed::Done(version) = candidate.unwrap().follow(&[]).unwrap() else { panic!() };
    version
}

#[test]
fn a_removal_is_retrieved_too_and_every_item_and_all_padding_gets_its_row() {
    let rng = &mut Prg::new(&[1; 32]);
    let (key, signer) = (
        PrivateKey::generate(rng).for_function(Function::Voprf).unwrap(),
        SigningKey::generate(rng),
    );
    let (parameters, mut files) = (Parameters::new(1 << 16, 40).unwrap(), Files::new());
    let mut set = Contents::new("set", key.public_key(), Rules::default(), parameters).unwrap();
    set.apply(Change::Add, key.tags(["ash", "elm", "oak"]), &mut files).unwrap();
    let gone = (0..60_000).map(|_| Tag::from_bytes(rng.bytes())).chain(key.tags(["elm", "oak"]));
    let removal = Segment::from_tags(Change::Remove, parameters, gone, &mut files).unwrap();
    let (removal, table) = tables::prepare(&removal, &files).unwrap().unwrap();
    let offer = Offer::of(&removal).unwrap();
    files.insert(offer.file().0, table.clone());
    set.append(&[removal]).unwrap();
    set.apply(Change::Add, key.tags(["oak"]), &mut files).unwrap();
    let responder = Responder::load(&offer, &files, rng).unwrap();

    let manifest = Manifest::sign(&set, 0..9, None, &signer).unwrap();
    let version = first_version(&manifest, &signer);
    let version = version.retrieving([offer.read(&table).unwrap()]);
    let set = version
        .check(
            version.files().map(|(name, _)| (name.into(), files[name].clone())).collect::<Files>(),
        )
        .unwrap();
    assert_eq!(version.files().count(), 4);
    // The same id under another shape is another table.
    let mut other = manifest.contents().clone();
    other.clear();
    other.append(&[offer.segment().with_table(2, *offer.id()).unwrap()]).unwrap();
    let other = first_version(&Manifest::sign(&other, 0..9, None, &signer).unwrap(), &signer);
    assert_eq!(other.retrieving([offer.read(&table).unwrap()]).files().count(), 2);

    let mut run = |query: Query, is_honest: bool| {
        let (mut lookup, mut sizes) =
            (Lookup::new(&set, query.pad(17), 0, rng).unwrap(), Vec::new());
        while let Some(opening) = lookup.open().unwrap() {
            let mut reply = match opening.exchange() {
                Exchange::Rows(_) => responder.answer(opening.request()).unwrap(),
                _ => Server::answer(&key, &Request::from_bytes(opening.request()).unwrap(), rng)
                    .unwrap(),
            };
            sizes.push((opening.path(), opening.request().len(), reply.len()));
            if !is_honest && sizes.len() == 3 {
                reply[9] ^= 1;
                assert_eq!(kind(lookup.receive(&reply)).code(), "server_cheated");
                assert!(matches!(kind(lookup.open()), ErrorKind::WrongRows(_)));
                break;
            }
            assert_eq!(lookup.receive(&reply).unwrap(), None);
            assert_eq!(lookup.progress(), ([17, 33, 34][sizes.len() - 1], 34));
        }
        (lookup.finish(), sizes)
    };
    let (answers, sizes) = run(["ash", "elm", "oak", "fir"].into(), true);
    let answers = answers.unwrap();
    assert_eq!(found(&answers), [true, false, true, false]);
    assert_eq!(kind(answers.evidence().next().unwrap()), ErrorKind::Setting);
    let (refusal, same) = run(["yew"].into(), false);
    assert!(matches!(kind(refusal), ErrorKind::WrongRows(_)) && same == sizes);
}
