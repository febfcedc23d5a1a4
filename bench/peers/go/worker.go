// The workloads of bench/scenarios/worker.c: a goroutine starts others and waits for them.
package main

import "sync"

// inRounds times rounds on a goroutine other than main's, and adds up their results.
func inRounds(round func(number int) int) {
	rounds := param("n")
	trials(func(t *trial) (sum uint64) {
		t.time(rounds, func() {
			total := make(chan int)
			go func() {
				own := 0
				for number := 1; number <= rounds; number++ {
					own += round(number)
				}
				total <- own
			}()
			sum = uint64(<-total)
		})
		return sum
	})
}

func workerSubmit() {
	result := make(chan int, 1)
	inRounds(func(number int) int {
		go func() { result <- number }()
		return <-result
	})
}

func workerScope() {
	var forks sync.WaitGroup
	var left, right int
	inRounds(func(number int) int {
		forks.Add(2)
		go func() { left = number + 1; forks.Done() }()
		go func() { right = number + 1; forks.Done() }()
		forks.Wait()
		return left + right
	})
}

func init() {
	register("worker-submit", "go", workerSubmit)
	register("worker-scope", "go", workerScope)
}
