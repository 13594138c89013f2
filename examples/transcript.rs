//! `tacita-core`: a commitment, made and opened with the transcript and the codec.

use tacita_core::codec::{DecodeError, Header, Reader, Writer};
use tacita_core::rand_core::UnwrapErr;
use tacita_core::{Label, Prg, Secret, Transcript};

const PROTOCOL: Label = Label::new("example/commitment/v1");
const NONCE: Label = Label::new("nonce");
const BID: Label = Label::new("bid");
const COMMITMENT: Label = Label::new("commitment");
const OPENING: Header = Header { kind: 0xf0, version: 1 };

fn commit(nonce: &[u8; 32], bid: &[u8]) -> [u8; 32] {
    Transcript::new(PROTOCOL).absorb(NONCE, nonce).absorb(BID, bid).digest(COMMITMENT)
}

fn main() -> Result<(), DecodeError> {
    // The bidder commits now, and opens later.
    let nonce = Secret::new(Prg::from_rng(&mut UnwrapErr(getrandom::SysRng)).bytes());
    let commitment = commit(&nonce, b"40 coins");
    let opening = Writer::new(OPENING).bytes(&*nonce).string(b"40 coins").finish();

    // The auctioneer reads the opening strictly, and checks it.
    let (nonce, bid) = Reader::exact(&opening, |r| {
        r.header(OPENING)?;
        Ok::<_, DecodeError>((r.array()?, r.string()?))
    })?;
    assert_eq!(commit(nonce, bid), commitment);
    println!("the sealed bid was {}", bid.escape_ascii());
    Ok(())
}
