// The workloads of bench/workloads/pool.c in Go's two styles: a goroutine for each task ("go"),
// which has no bound, and a fixed set of workers that read a channel ("go-channel").
package main

import (
	"math"
	"runtime"
	"sort"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	_ "unsafe" // for linkname
)

// A poolMaker returns the function that has task(number) run in the background.
type poolMaker func(task func(number int)) func(number int)

func goroutinePerTask(task func(int)) func(int) {
	return func(number int) { go task(number) }
}

func channelWorkers(task func(int)) func(int) {
	queue := make(chan int, param("capacity"))
	for i := param("workers"); i > 0; i-- {
		go func() {
			for number := range queue {
				task(number)
			}
		}()
	}
	return func(number int) { queue <- number }
}

// Go has no thread-local variables. As sync.Pool does, we use the number of the processor.
//
//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

type processorTally struct {
	count, sum, computed uint64
	_                    [104]byte
}

var processorTallies []processorTally

func stepsFor(duration string) int {
	return param(duration) * param("steps_per_us") / 1000
}

// workAndCount does a task's work. Its plain stores spare Go a locked instruction that the other
// languages do not pay; the sum is checked in any case.
func workAndCount(number, steps int) {
	state := uint64(steps)
	for i := 0; i < steps; i++ {
		state = (state ^ state>>29) * 0x2545F4914F6CDD1D
	}
	own := &processorTallies[procPin()]
	own.computed = state
	own.sum += uint64(number)
	own.count++
	procUnpin()
}

func awaitTallies(count int) (sum uint64) {
	for {
		var total uint64
		for i := range processorTallies {
			total += atomic.LoadUint64(&processorTallies[i].count)
		}
		if total >= uint64(count) {
			break
		}
		// Yielding puts us behind every waiting task, and holds no processor as nanosleep would.
		runtime.Gosched()
	}
	for i := range processorTallies {
		atomic.StoreUint64(&processorTallies[i].count, 0)
		sum += atomic.SwapUint64(&processorTallies[i].sum, 0)
	}
	return sum
}

// nanosleep stands in for time.Sleep, which rounds short waits up to a millisecond.
func nanosleep(duration time.Duration) {
	left := syscall.NsecToTimespec(int64(duration))
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

// addProducerProcessor lets the producer run beside the workers, as a thread does elsewhere.
// Otherwise it would hold one of their processors while it is in nanosleep.
func addProducerProcessor() {
	runtime.GOMAXPROCS(param("workers") + 1)
}

func executeWorkload(makePool poolMaker) {
	size, producers, steps := param("n"), param("producers"), stepsFor("task_ns")
	sleep := time.Duration(param("sleep_ns"))
	execute := makePool(func(number int) {
		if sleep > 0 {
			time.Sleep(sleep)
		}
		workAndCount(number, steps)
	})
	trials(func(t *trial) (sum uint64) {
		t.time(size, func() {
			var producing sync.WaitGroup
			producing.Add(producers)
			for first := 1; first <= producers; first++ {
				go func(number int) {
					for ; number <= size; number += producers {
						execute(number)
					}
					producing.Done()
				}(first)
			}
			producing.Wait()
			sum = awaitTallies(size)
		})
		return sum
	})
}

func nestedWorkload(makePool poolMaker) {
	size, chains, steps := param("n"), param("chains"), stepsFor("task_ns")
	fanout := param("fanout")
	var execute func(int)
	execute = makePool(func(number int) {
		first := (number-1)*fanout + chains + 1
		for next := first; next < first+fanout && next <= size; next++ {
			execute(next)
		}
		workAndCount(number, steps)
	})
	trials(func(t *trial) (sum uint64) {
		t.time(size, func() {
			for number := 1; number <= chains && number <= size; number++ {
				execute(number)
			}
			sum = awaitTallies(size)
		})
		return sum
	})
}

func submitWorkload(makePool poolMaker) {
	size, window := param("n"), param("window")
	futures := make([]chan int, window)
	for slot := range futures {
		futures[slot] = make(chan int, 1)
	}
	execute := makePool(func(number int) { futures[(number-1)%window] <- number })
	trials(func(t *trial) (sum uint64) {
		t.time(size, func() {
			for number := 1; number <= size; {
				used := 0
				for ; used < window && number <= size; used, number = used+1, number+1 {
					execute(number)
				}
				for _, future := range futures[:used] {
					sum += uint64(<-future)
				}
			}
		})
		return sum
	})
}

func planArrivals() []time.Duration {
	load, burst, gap := param("load"), param("burst"), time.Duration(param("gap_ns"))
	work := float64(param("task_ns"))
	if every := param("long_every"); every > 0 {
		work += (float64(param("long_ns")) - work) / float64(every)
	}
	meanGap := work * 100 / float64(load*param("workers"))
	due := make([]time.Duration, param("n"))
	at, random := time.Duration(0), uint64(1)
	for i := range due {
		random = random*6364136223846793005 + 1442695040888963407
		if load > 0 {
			at -= time.Duration(meanGap * math.Log(float64(random>>11+1)*0x1p-53))
		} else if i%burst == 0 {
			at += gap
		}
		due[i] = at
	}
	return due
}

func pacedWorkload(makePool poolMaker) {
	addProducerProcessor()
	size, longEvery := param("n"), param("long_every")
	short, long := stepsFor("task_ns"), stepsFor("long_ns")
	due, delays := planArrivals(), make([]int, size)
	var started time.Time
	execute := makePool(func(number int) {
		delays[number-1] = int(time.Since(started) - due[number-1])
		if longEvery > 0 && number%longEvery == 0 {
			workAndCount(number, long)
		} else {
			workAndCount(number, short)
		}
	})
	trials(func(t *trial) (sum uint64) {
		t.time(size, func() {
			started = time.Now()
			for i, at := range due {
				if wait := at - time.Since(started); wait > 0 {
					nanosleep(wait)
				}
				execute(i + 1)
			}
			sum = awaitTallies(size)
		})
		sort.Ints(delays)
		t.report("p50", float64(delays[size/2]))
		t.report("p99", float64(delays[size*99/100]))
		t.report("p99.9", float64(delays[size*999/1000]))
		return sum
	})
}

func init() {
	pools := map[string]poolMaker{"go": goroutinePerTask, "go-channel": channelWorkers}
	workloads := map[string]func(poolMaker){
		"execute": executeWorkload, "nested": nestedWorkload,
		"submit": submitWorkload, "paced": pacedWorkload,
	}
	for name, makePool := range pools {
		for workload, run := range workloads {
			makePool, run := makePool, run
			register(workload, name, func() {
				processorTallies = make([]processorTally, param("workers")+1)
				run(makePool)
			})
		}
	}
}
