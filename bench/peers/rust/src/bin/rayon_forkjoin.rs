//! Rayon in the `fib` workloads.

use driver::{param, rayon_pool, trials};

fn fib(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    let (left, right) = rayon::join(|| fib(n - 1), || fib(n - 2));
    left + right
}

fn run_fib() {
    let pool = rayon_pool();
    let n = param("depth") as u64;
    trials(|trial| trial.time(1, || pool.install(|| fib(n))));
}

fn main() {
    driver::serve(&[
        ("fib", "rayon", run_fib),
        ("fib-by-join", "rayon", run_fib),
        ("fib-by-group", "rayon", run_fib),
    ]);
}
