//! Rayon and Tokio in the workloads of bench/workloads/pool.c. Neither bounds its queue.

use driver::{param, trials};
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::sync::{mpsc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, Instant};

trait Pool: Sync + Sized + 'static {
    fn new(workers: usize) -> Self;
    fn execute(&self, task: impl FnOnce() + Send + 'static);
    /// Submits a task for each number, then gets and adds their results.
    fn echo_all(&self, numbers: impl Iterator<Item = u64>) -> u64;
    /// The same on a new pool, whose threads have ended by the time this returns.
    fn echo_all_once(workers: usize, numbers: impl Iterator<Item = u64>) -> u64 {
        Self::new(workers).echo_all(numbers)
    }
}

impl Pool for rayon::ThreadPool {
    fn new(workers: usize) -> Self {
        rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap()
    }

    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn(task);
    }

    fn echo_all(&self, numbers: impl Iterator<Item = u64>) -> u64 {
        let (sender, results) = mpsc::channel();
        for number in numbers {
            let sender = sender.clone();
            self.spawn(move || sender.send(number).unwrap());
        }
        drop(sender);
        results.iter().sum()
    }

    // Dropping a Rayon pool does not join its threads; a scoped one does.
    fn echo_all_once(workers: usize, numbers: impl Iterator<Item = u64>) -> u64 {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(workers);
        builder.build_scoped(|worker| worker.run(), |pool| pool.echo_all(numbers)).unwrap()
    }
}

impl Pool for tokio::runtime::Runtime {
    fn new(workers: usize) -> Self {
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).build().unwrap()
    }

    fn execute(&self, task: impl FnOnce() + Send + 'static) {
        self.spawn(async { task() });
    }

    fn echo_all(&self, numbers: impl Iterator<Item = u64>) -> u64 {
        let handles: Vec<_> = numbers.map(|number| self.spawn(async move { number })).collect();
        self.block_on(async {
            let mut sum = 0;
            for handle in handles {
                sum += handle.await.unwrap();
            }
            sum
        })
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Tally {
    count: AtomicU64,
    sum: AtomicU64,
    computed: AtomicU64,
}

static TALLIES: Mutex<Vec<&Tally>> = Mutex::new(Vec::new());

thread_local!(static OWN: &'static Tally = {
    let tally = leak(Tally::default());
    TALLIES.lock().unwrap().push(tally);
    tally
});

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn steps_for(duration: &str) -> u64 {
    (param(duration) * param("steps_per_us") / 1000) as u64
}

/// Does a task's work and counts it.
fn work(number: usize, steps: u64) {
    let state = (0..steps).fold(steps, |x, _| (x ^ (x >> 29)).wrapping_mul(0x2545F4914F6CDD1D));
    OWN.with(|own| {
        own.computed.store(state, Relaxed);
        own.sum.store(own.sum.load(Relaxed) + number as u64, Relaxed);
        // Release: hands the sum and the task's writes to await_all().
        own.count.store(own.count.load(Relaxed) + 1, Release);
    });
}

fn await_all(count: usize, started: Instant) -> u64 {
    let total = |of: fn(&Tally) -> u64| TALLIES.lock().unwrap().iter().map(|t| of(t)).sum::<u64>();
    // Looks as seldom as tally_await() does in C.
    loop {
        let done = total(|tally| tally.count.load(Acquire)) as f64;
        if done >= count as f64 {
            break;
        }
        let share = (count as f64 - done) / (done + 1.0) / 4.0;
        thread::sleep(started.elapsed().mul_f64(share.clamp(1.0 / 256.0, 0.25)));
    }
    total(|tally| {
        tally.count.store(0, Relaxed);
        tally.sum.swap(0, Relaxed)
    })
}

fn execute<P: Pool>() {
    let (size, producers, steps) = (param("n"), param("producers"), steps_for("task_ns"));
    let sleep = param("sleep_ns") as u64;
    let pool = P::new(param("workers"));
    let starting_line = Barrier::new(producers);
    let produce = |first| {
        starting_line.wait();
        for number in (first..=size).step_by(producers) {
            pool.execute(move || {
                if sleep > 0 {
                    thread::sleep(Duration::from_nanos(sleep));
                }
                work(number, steps);
            });
        }
    };
    trials(|trial| {
        thread::scope(|scope| {
            let others: Vec<_> = (2..=producers).map(|i| scope.spawn(move || produce(i))).collect();
            trial.time(size, || {
                let started = Instant::now();
                produce(1);
                others.into_iter().for_each(|other| other.join().unwrap());
                await_all(size, started)
            })
        })
    });
}

struct Chains<P> {
    pool: P,
    size: usize,
    count: usize,
    fanout: usize,
    steps: u64,
}

impl<P: Pool> Chains<P> {
    fn extend(&'static self, number: usize) {
        if number <= self.size {
            self.pool.execute(move || {
                let first = (number - 1) * self.fanout + self.count + 1;
                (first..first + self.fanout).for_each(|next| self.extend(next));
                work(number, self.steps);
            });
        }
    }
}

fn nested<P: Pool>() {
    let pool = P::new(param("workers"));
    let (size, count, steps) = (param("n"), param("chains"), steps_for("task_ns"));
    let chains = leak(Chains { pool, size, count, fanout: param("fanout"), steps });
    trials(|trial| {
        trial.time(size, || {
            let started = Instant::now();
            (1..=count).for_each(|number| chains.extend(number));
            await_all(size, started)
        })
    });
}

fn submit<P: Pool>() {
    let (size, window) = (param("n"), param("window"));
    let pool = P::new(param("workers"));
    let echo_window = |first| pool.echo_all((first..=size as u64).take(window));
    trials(|trial| trial.time(size, || (1..=size as u64).step_by(window).map(echo_window).sum()));
}

fn plan_arrivals() -> Vec<Duration> {
    let (load, burst, gap) = (param("load"), param("burst"), param("gap_ns") as u64);
    let mut work = param("task_ns") as f64;
    if param("long_every") > 0 {
        work += (param("long_ns") as f64 - work) / param("long_every") as f64;
    }
    let mean_gap = work * 100.0 / (load * param("workers")) as f64;
    let (mut time, mut random) = (0, 1u64);
    let next = |i| {
        random = random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        if load > 0 {
            time += (-mean_gap * (((random >> 11) + 1) as f64 / 2f64.powi(53)).ln()) as u64;
        } else if i % burst == 0 {
            time += gap;
        }
        Duration::from_nanos(time)
    };
    (0..param("n")).map(next).collect()
}

fn paced<P: Pool>() {
    let (size, long_every) = (param("n"), param("long_every"));
    let (short, long) = (steps_for("task_ns"), steps_for("long_ns"));
    let arrivals = plan_arrivals();
    let delays = leak((0..size).map(|_| AtomicU64::new(0)).collect::<Vec<_>>());
    let pool = P::new(param("workers"));
    trials(|trial| {
        let sum = trial.time(size, || {
            let started = Instant::now();
            for (number, due) in (1..).zip(arrivals.iter().map(|&offset| started + offset)) {
                if let Some(wait) = due.checked_duration_since(Instant::now()) {
                    thread::sleep(wait);
                }
                let steps = if long_every > 0 && number % long_every == 0 { long } else { short };
                pool.execute(move || {
                    delays[number - 1].store(due.elapsed().as_nanos() as u64, Relaxed);
                    work(number, steps);
                });
            }
            await_all(size, started)
        });
        let mut sorted: Vec<_> = delays.iter().map(|delay| delay.load(Relaxed)).collect();
        sorted.sort_unstable();
        for (metric, thousandths) in [("p50", 500), ("p99", 990), ("p99.9", 999)] {
            trial.report(metric, sorted[size * thousandths / 1000] as f64);
        }
        sum
    });
}

fn lifecycle<P: Pool>() {
    let (size, workers) = (param("n"), param("workers"));
    let once = |number| P::echo_all_once(workers, (0..workers).map(move |_| number));
    trials(|trial| trial.time(size, || (1..=size as u64).map(once).sum::<u64>() / workers as u64));
}

fn contenders<P: Pool>(name: &'static str) -> [driver::Contender; 5] {
    [
        ("execute", name, execute::<P>),
        ("nested", name, nested::<P>),
        ("submit", name, submit::<P>),
        ("paced", name, paced::<P>),
        ("lifecycle", name, lifecycle::<P>),
    ]
}

fn main() {
    let rayon = contenders::<rayon::ThreadPool>("rayon");
    let tokio = contenders::<tokio::runtime::Runtime>("tokio");
    driver::serve(&[rayon, tokio].concat());
}
