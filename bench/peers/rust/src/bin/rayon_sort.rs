//! Rayon in the workload `typed-sort`, which bench/workloads/sorting.c defines.

use driver::{param, rayon_pool, text_param, trials};
use rayon::slice::ParallelSliceMut;

const FEWEST_IN_A_TRIAL: usize = 200_000;
const FEW_KEYS: u64 = 16;

fn scramble(index: usize) -> u64 {
    let x = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x ^ x >> 32
}

fn key_at(pattern: &str, index: usize, count: usize) -> u64 {
    let place = index % count;
    match pattern {
        "random" => scramble(index),
        "few-keys" => scramble(index) % FEW_KEYS,
        "sorted" => place as u64,
        "organ-pipe" if place < count / 2 => place as u64,
        "organ-pipe" | "reversed" => (count - place) as u64,
        _ => panic!("no pattern is called '{pattern}'"),
    }
}

fn run(sort: impl Fn(&mut [u64]) + Sync) {
    let pool = rayon_pool();
    let (count, pattern) = (param("n"), text_param("pattern"));
    let arrays = (FEWEST_IN_A_TRIAL - 1) / count + 1;
    let input: Vec<u64> = (0..arrays * count).map(|index| key_at(&pattern, index, count)).collect();
    let mut keys = input.clone();
    trials(|trial| {
        keys.copy_from_slice(&input);
        trial.time(arrays, || pool.install(|| keys.chunks_mut(count).for_each(&sort)));
        keys.iter().fold(0, |check: u64, &key| check.wrapping_mul(31).wrapping_add(key))
    });
}

fn main() {
    driver::serve(&[
        ("typed-sort", "rayon", || run(|keys| keys.par_sort_unstable())),
        ("typed-sort", "rayon-stable", || run(|keys| keys.par_sort())),
    ]);
}
