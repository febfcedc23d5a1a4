// Goroutines in the workloads of bench/scenarios/fiber_fastexec.c.
package main

import (
	"encoding/binary"
	"io"
	"log"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// sumOfGoroutines runs task(1) to task(count) at once, and adds up what they return.
func sumOfGoroutines(count int, task func(number int) int) uint64 {
	var group sync.WaitGroup
	group.Add(count)
	for i := 1; i <= count; i++ {
		go func(number int) {
			workAndCount(task(number), 0)
			group.Done()
		}(i)
	}
	group.Wait()
	return awaitTallies(count)
}

func startGoroutines() {
	count := param("n")
	trials(func(t *trial) (sum uint64) {
		t.time(count, func() {
			for number := 1; number <= count; number++ {
				go workAndCount(number, 0)
			}
			sum = awaitTallies(count)
		})
		return sum
	})
}

func startWaitingGoroutines() {
	count, size := param("n"), param("group")
	groups := make([]sync.WaitGroup, count/size+1)
	trials(func(t *trial) (sum uint64) {
		for i := 0; i < count; i++ {
			groups[i/size].Add(1)
		}
		t.time(count, func() {
			for i := 1; i <= count; i++ {
				go func(number int) {
					group := &groups[(number-1)/size]
					group.Done()
					group.Wait()
					workAndCount(number, 0)
				}(i)
			}
			sum = awaitTallies(count)
		})
		return sum
	})
}

func sleepInGoroutines() {
	nap := time.Duration(param("sleep_ns"))
	trials(func(t *trial) (sum uint64) {
		t.time(1, func() {
			sum = sumOfGoroutines(param("n"), func(number int) int {
				time.Sleep(nap)
				return number
			})
		})
		t.report("beyond", float64(t.elapsed-nap))
		return sum
	})
}

// timeSteps has a few goroutines each call task, which takes that many steps and sums their numbers.
func timeSteps(task func(steps int) int) {
	count, steps := param("fibers"), param("n")
	trials(func(t *trial) (sum uint64) {
		t.time(count*steps, func() {
			sum = sumOfGoroutines(count, func(int) int { return task(steps) })
		})
		return sum
	})
}

func yieldOften(steps int) (sum int) {
	for step := 1; step <= steps; step++ {
		runtime.Gosched()
		sum += step
	}
	return sum
}

func awaitChildren(steps int) (sum int) {
	results := make(chan int, 1)
	for step := 1; step <= steps; step++ {
		go func(number int) { results <- number }(step)
		sum += <-results
	}
	return sum
}

func sharePermits() {
	permits := make(chan struct{}, param("permits"))
	timeSteps(func(steps int) (sum int) {
		for step := 1; step <= steps; step++ {
			permits <- struct{}{}
			runtime.Gosched()
			<-permits
			sum += step
		}
		return sum
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

const echoSize = 64

func serveEchoes(connection net.Conn) {
	for message := make([]byte, echoSize); ; {
		must(io.ReadFull(connection, message))
		must(connection.Write(message))
	}
}

func callEchoes(connection net.Conn, message []byte, trips uint64) (sum uint64) {
	for number := uint64(1); number <= trips; number++ {
		binary.LittleEndian.PutUint64(message, number)
		must(connection.Write(message))
		must(io.ReadFull(connection, message))
		sum += binary.LittleEndian.Uint64(message)
	}
	return sum
}

func echoInGoroutines() {
	count, trips := param("connections"), param("trips")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	permits := make(chan struct{}, count)
	var group sync.WaitGroup
	var sum atomic.Uint64
	for i := 0; i < count; i++ {
		client := must(net.Dial("tcp", listener.Addr().String()))
		go serveEchoes(must(listener.Accept()))
		go func() {
			message := make([]byte, echoSize)
			for range permits {
				sum.Add(callEchoes(client, message, uint64(trips)))
				group.Done()
			}
		}()
	}
	trials(func(t *trial) uint64 {
		t.time(count*trips, func() {
			group.Add(count)
			for i := 0; i < count; i++ {
				permits <- struct{}{}
			}
			group.Wait()
		})
		return sum.Swap(0)
	})
}

func init() {
	for workload, run := range map[string]func(){
		"fiber-start":      startGoroutines,
		"fiber-start-wait": startWaitingGoroutines,
		"fiber-sleep":      sleepInGoroutines,
		"fiber-yield":      func() { timeSteps(yieldOften) },
		"fiber-child":      func() { timeSteps(awaitChildren) },
		"fiber-semaphore":  sharePermits,
		"fiber-echo":       echoInGoroutines,
	} {
		run := run
		register(workload, "go", func() {
			processorTallies = make([]processorTally, param("workers"))
			run()
		})
	}
}
