// Goroutines in the file workload of bench/scenarios/io.c.
package main

import (
	"encoding/binary"
	"os"
	"sync"
	"sync/atomic"
)

const blockSize = 4096

// makeFile returns a nameless file, each block of which starts with its number.
func makeFile(blocks uint64) *os.File {
	file := must(os.CreateTemp("/var/tmp", "fxbench."))
	must(0, os.Remove(file.Name()))
	block := make([]byte, blockSize)
	for number := uint64(0); number < blocks; number++ {
		binary.LittleEndian.PutUint64(block, number)
		must(file.Write(block))
	}
	return file
}

func readInGoroutines() {
	count, reads, blocks := param("fibers"), uint64(param("n")), uint64(param("blocks"))
	file := makeFile(blocks)
	buffers := sync.Pool{New: func() any { return new([blockSize]byte) }}
	var total atomic.Uint64
	var group sync.WaitGroup
	read := func(reader uint64) {
		block := buffers.Get().(*[blockSize]byte)
		var sum uint64
		for step := uint64(0); step < reads; step++ {
			number := ((reader*reads + step) * 0x9e3779b97f4a7c15 >> 32) % blocks
			must(file.ReadAt(block[:], int64(number*blockSize)))
			sum += binary.LittleEndian.Uint64(block[:])
		}
		buffers.Put(block)
		total.Add(sum)
		group.Done()
	}
	trials(func(t *trial) uint64 {
		t.time(count*int(reads), func() {
			group.Add(count)
			for reader := 0; reader < count; reader++ {
				go read(uint64(reader))
			}
			group.Wait()
		})
		return total.Swap(0)
	})
}

func init() {
	register("fiber-pread", "go", readInGoroutines)
}
