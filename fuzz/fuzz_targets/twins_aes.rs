//! Four AES keys side by side, and one alone, agree with the `aes` crate.

#![no_main]

use aes::cipher::{BlockCipherEncrypt, KeyInit};
use tacita_kernels::aes::{Stream, fill_many};

fn plain(key: &[u8], counter: u128) -> [u8; 16] {
    let mut block = counter.to_le_bytes().into();
    match key.len() {
        16 => aes::Aes128::new_from_slice(key).unwrap().encrypt_block(&mut block),
        24 => aes::Aes192::new_from_slice(key).unwrap().encrypt_block(&mut block),
        _ => aes::Aes256::new_from_slice(key).unwrap().encrypt_block(&mut block),
    }
    block.into()
}

libfuzzer_sys::fuzz_target!(|input: (u8, u8, u128, u64, u64, &[u8])| {
    let (size, share, start, first, step, keys) = input;
    let (key_len, share) = (16 + 8 * usize::from(size % 3), usize::from(share % 40) + 1);
    let count = (keys.len() / key_len).min(9);
    let (keys, mut blocks) = (&keys[..count * key_len], vec![[0; 16]; count * share]);
    fill_many(keys, key_len, |place| start.rotate_left(place as u32), &mut blocks);

    for ((key, blocks), place) in keys.chunks(key_len).zip(blocks.chunks_mut(share)).zip(0..) {
        for (block, number) in blocks.iter().zip(0..) {
            assert_eq!(*block, plain(key, start.rotate_left(place) ^ number));
        }
        Stream::new(key).fill_in_steps(start, first, step, blocks);
        for (block, steps) in blocks.iter().zip(0..) {
            assert_eq!(
                *block,
                plain(key, start ^ u128::from(first.wrapping_add(step.wrapping_mul(steps))))
            );
        }
    }
});
