// Goroutines in the workloads of bench/scenarios/fiber_sync.c, where they also stand for threads.
package main

import (
	"runtime"
	"sync"
)

func shareMutex() {
	processorTallies = make([]processorTally, param("workers"))
	yields := param("yields") != 0
	inside, between := stepsFor("inside_ns"), stepsFor("between_ns")
	count, steps := param("tasks"), param("n")
	var mutex sync.Mutex
	trials(func(t *trial) (guarded uint64) {
		t.time(count*steps, func() {
			sumOfGoroutines(count, func(int) int {
				for step := 1; step <= steps; step++ {
					mutex.Lock()
					guarded += uint64(step)
					if inside != 0 {
						workAndCount(0, inside)
					}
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

func shareReadWriteLock() {
	processorTallies = make([]processorTally, param("workers"))
	inside, writeEvery := stepsFor("inside_ns"), param("write_every")
	count, steps := param("tasks"), param("n")
	var lock sync.RWMutex
	trials(func(t *trial) (guarded uint64) {
		t.time(count*steps, func() {
			sumOfGoroutines(count, func(int) int {
				for step := 1; step <= steps; step++ {
					amount := step
					for i := 1; i < writeEvery && step < steps; i++ {
						lock.RLock()
						workAndCount(0, inside)
						lock.RUnlock()
						step++
						amount += step
					}
					lock.Lock()
					guarded += uint64(amount)
					lock.Unlock()
				}
				return 0
			})
		})
		return guarded
	})
}

func shareCondition() {
	processorTallies = make([]processorTally, param("workers"))
	count, steps := param("tasks"), param("n")
	var mutex sync.Mutex
	condition := sync.NewCond(&mutex)
	arrivals := 0
	trials(func(t *trial) (guarded uint64) {
		t.time(count*steps, func() {
			sumOfGoroutines(count, func(int) int {
				for step := 1; step <= steps; step++ {
					mutex.Lock()
					guarded += uint64(step)
					everyone := (arrivals/count + 1) * count
					if arrivals++; arrivals == everyone {
						condition.Broadcast()
					}
					for arrivals < everyone {
						condition.Wait()
					}
					mutex.Unlock()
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
	register("sync-rwlock", "go", shareReadWriteLock)
	register("sync-condition", "go", shareCondition)
	register("sync-latch", "go", shareLatches)
}
