//! The oblivious sort and search agree with the plain ones.

#![no_main]

use tacita_core::ct::{self, Block};

libfuzzer_sys::fuzz_target!(|blocks: Vec<Block>| {
    for (index, repeat) in ct::repeats(&blocks).iter().enumerate() {
        assert_eq!(repeat.declassify(), blocks[..index].contains(&blocks[index]));
    }
    let (mut ours, mut plain) = (blocks.clone(), blocks);
    ct::sort::<4, 4>(&mut ours);
    plain.sort_unstable();
    assert_eq!(ours, plain);
});
