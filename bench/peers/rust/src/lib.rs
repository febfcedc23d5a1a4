//! The contender's side of fxbench's protocol. See docs/benchmarking.md.

use std::time::{Duration, Instant};

/// A workload, a contender's name, and how that contender does it.
pub type Contender = (&'static str, &'static str, fn());

/// Answers `--list` or `WORKLOAD CONTENDER key=value...`.
pub fn serve(contenders: &[Contender]) {
    let args: Vec<String> = std::env::args().collect();
    if args[1] == "--list" {
        for (workload, name, _) in contenders {
            println!("{workload} {name}");
        }
        return;
    }
    let chosen = contenders.iter().find(|c| c.0 == args[1] && c.1 == args[2]);
    chosen.expect("no such contender").2();
}

pub fn text_param(key: &str) -> String {
    std::env::args()
        .find_map(|arg| Some(arg.strip_prefix(key)?.strip_prefix('=')?.to_owned()))
        .unwrap_or_else(|| panic!("the scenario has no parameter '{key}'"))
}

pub fn param(key: &str) -> usize {
    text_param(key).parse().expect("a whole number")
}

/// A Rayon pool of the scenario's size.
pub fn rayon_pool() -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(param("workers")).build().unwrap()
}

/// What one trial measured.
#[derive(Default)]
pub struct Trial {
    elapsed: Duration,
    operations: usize,
    metrics: String,
}

impl Trial {
    /// Times `work`, which does this many operations. Several calls add up.
    pub fn time<T>(&mut self, operations: usize, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.elapsed += start.elapsed();
        self.operations += operations;
        result
    }

    pub fn report(&mut self, metric: &str, value: f64) {
        self.metrics += &format!(" {metric}={value}");
    }
}

/// Runs `body`, which returns what it computed, once for each trial that fxbench asks for.
pub fn trials(mut body: impl FnMut(&mut Trial) -> u64) {
    for _ in std::io::stdin().lines() {
        let mut trial = Trial::default();
        let check = body(&mut trial);
        let (ns, ops) = (trial.elapsed.as_nanos(), trial.operations);
        println!("ns={ns} ops={ops} check={check}{}", trial.metrics);
    }
}
