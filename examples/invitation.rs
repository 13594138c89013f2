//! `psi-plus`: a guest proves to hold some invitation code, without saying which.

use psi_plus::rand_core::UnwrapErr;
use psi_plus::{Error, Offer, Proof, Receiver, Request, Sender, Set, Table};

const CONTEXT: &[u8] = b"example/psi-plus/v1";

fn main() -> Result<(), Error> {
    let rng = &mut UnwrapErr(getrandom::SysRng);
    let invitations = ["amber-falcon-1207", "cobalt-heron-5531", "ochre-stoat-9044"];
    let held = ["teal-otter-0316", "cobalt-heron-5531"];

    let (host, offer) = Sender::start(rng);
    let offer = Offer::from_bytes(&offer.to_bytes())?;

    let (guest, request) = Receiver::start(Set::new(&held).padded_to(4), CONTEXT, &offer, rng)?;
    // The host allows four guesses.
    let request = Request::from_bytes(&request.to_bytes(), 4)?;

    let (host, table) =
        host.respond(Set::new(&invitations).padded_to(64), CONTEXT, &request, rng)?;
    let table = Table::from_bytes(&table.to_bytes(), 64)?;

    let intersection = guest.finish(&table);
    for index in intersection.indices() {
        println!("the guest learns that {} is valid", held[index]);
    }
    let proof = Proof::from_bytes(&intersection.prove().to_bytes())?;
    println!("the host learns that the guest is invited: {}", host.verify(&proof).is_some());
    Ok(())
}
