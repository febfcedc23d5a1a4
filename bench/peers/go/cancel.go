// Go's context in the workload of bench/scenarios/record.c. Each branch is what errgroup makes: a
// context of its own, and a wait for its children.
package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

func cancelTree() {
	fanout, leaves := param("fanout"), 1
	for level := 0; level < param("levels"); level++ {
		leaves *= fanout
	}
	var unheard atomic.Int64
	allWaiting, allHeard, ended := make(chan bool, 1), make(chan bool, 1), make(chan bool, 1)
	var branch func(ctx context.Context, size int)
	branch = func(ctx context.Context, size int) {
		if size == 1 {
			if unheard.Add(1) == int64(leaves) {
				allWaiting <- true
			}
			<-ctx.Done()
			if unheard.Add(-1) == 0 {
				allHeard <- true
			}
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var children sync.WaitGroup
		children.Add(fanout)
		for i := 0; i < fanout; i++ {
			go func() {
				defer children.Done()
				branch(ctx, size/fanout)
			}()
		}
		children.Wait()
	}
	trials(func(t *trial) uint64 {
		ctx, cancel := context.WithCancel(context.Background())
		go func() {
			branch(ctx, leaves)
			ended <- true
		}()
		<-allWaiting
		time.Sleep(2 * time.Millisecond)
		t.time(leaves, func() {
			cancel()
			<-allHeard
		})
		<-ended
		return uint64(leaves)
	})
}

func init() {
	register("cancel-tree", "go", cancelTree)
}
