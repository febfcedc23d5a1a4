// Goroutines in the workload of bench/scenarios/channel.c, where they also stand for threads.
package main

import "sync/atomic"

func receiveAll(channel chan int) (sum int) {
	for item := range channel {
		sum += item
	}
	return sum
}

func selectAll(channels []chan int) (sum int) {
	open := *(*[4]chan int)(channels)
	for left := len(open); left > 0; {
		var item, chosen int
		var ok bool
		select {
		case item, ok = <-open[0]:
			chosen = 0
		case item, ok = <-open[1]:
			chosen = 1
		case item, ok = <-open[2]:
			chosen = 2
		case item, ok = <-open[3]:
			chosen = 3
		}
		sum += item
		if !ok {
			open[chosen] = nil
			left--
		}
	}
	return sum
}

func passItems() {
	processorTallies = make([]processorTally, param("workers"))
	senders, receivers, items := param("senders"), param("receivers"), param("n")
	selects := param("selects") != 0
	channels := make([]chan int, param("channels"))
	sending := make([]atomic.Int32, len(channels))
	work := func(number int) int {
		index := number % len(channels)
		channel := channels[index]
		if number > senders && selects {
			return selectAll(channels)
		} else if number > senders {
			return receiveAll(channel)
		}
		for item := 1; item <= items; item++ {
			channel <- item
		}
		if sending[index].Add(-1) == 0 {
			close(channel)
		}
		return 0
	}
	trials(func(t *trial) (sum uint64) {
		for i := range channels {
			channels[i] = make(chan int, param("capacity"))
			sending[i].Store(int32(senders / len(channels)))
		}
		t.time(senders*items, func() { sum = sumOfGoroutines(senders+receivers, work) })
		return sum
	})
}

func init() {
	register("channel", "go", passItems)
}
