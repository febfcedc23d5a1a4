// Goroutines in the workloads of bench/scenarios/fiber_sync.c, where they also stand for threads.
package main

import (
	"runtime"
	"sync"
)

func shareMutex() {
	processorTallies = make([]processorTally, param("workers"))
	yields := param("yields") != 0
	between := stepsFor("between_ns")
	count, steps := param("tasks"), param("n")
	var mutex sync.Mutex
	trials(func(t *trial) (guarded uint64) {
		t.time(count*steps, func() {
			sumOfGoroutines(count, func(int) int {
				for step := 1; step <= steps; step++ {
					mutex.Lock()
					guarded += uint64(step)
					if yields {
						runtime.Gosched()
					}
					mutex.Unlock()
					if between != 0 {
						workAndCount(0, between)
					}
				}
				return 0
			})
		})
		return guarded
	})
}

func shareLatches() {
	processorTallies = make([]processorTally, param("workers"))
	count, steps := param("tasks"), param("n")
	latches := make([]sync.WaitGroup, steps)
	trials(func(t *trial) (sum uint64) {
		for i := range latches {
			latches[i].Add(count)
		}
		t.time(count*steps, func() {
			sum = sumOfGoroutines(count, func(int) (own int) {
				for step := 1; step <= steps; step++ {
					latches[step-1].Done()
					latches[step-1].Wait()
					own += step
				}
				return own
			})
		})
		return sum
	})
}

func init() {
	register("sync-mutex", "go", shareMutex)
	register("sync-latch", "go", shareLatches)
}
