//! The transcript and the PRG against their definitions.

use sha2::{Digest, Sha256};
use tacita_core::{Label, Prg, Transcript};

#[test]
fn transcript_hashes_the_documented_frames() {
    let expected = |operation: u8| -> [u8; 32] {
        Sha256::new()
            .chain_update(b"\x00\x05proto\0\0\0\0\0\0\0\0")
            .chain_update(b"\x01\x02in\0\0\0\0\0\0\0\x03abc")
            .chain_update([operation])
            .chain_update(b"\x03out\0\0\0\0\0\0\0\0")
            .finalize()
            .into()
    };
    let mut transcript = Transcript::new(Label::new("proto"));
    transcript.absorb(Label::new("in"), b"abc");
    let out = Label::new("out");

    assert_eq!(transcript.digest(out), expected(2));
    assert_eq!(*transcript.secret(out), expected(3));
    assert_eq!(transcript.prg(out).bytes::<64>(), Prg::new(&expected(4)).bytes());
}

/// RFC 8439, appendix A.1, vectors 1 and 2.
#[test]
fn prg_is_the_chacha20_key_stream() {
    let mut prg = Prg::new(&[0; 32]);
    assert_eq!(hex::encode(&prg.bytes::<64>()[..16]), "76b8e0ada0f13d90405d6ae55386bd28");
    assert_eq!(hex::encode(prg.bytes::<16>()), "9f07e7be5551387a98ba977c732d080d");
}

#[test]
fn prg_draws_exactly_one_seed() {
    let (mut source, mut copy) = (Prg::new(&[1; 32]), Prg::new(&[1; 32]));
    assert_eq!(Prg::from_rng(&mut source).bytes::<32>(), Prg::new(&copy.bytes()).bytes());
    assert_eq!(source.bytes::<32>(), copy.bytes());
}
