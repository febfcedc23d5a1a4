// The contender's side of fxbench's protocol. See docs/benchmarking.md.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

var contenders = map[string]func(){}

// register says, from an init function, how the named contender does the named workload.
func register(workload, name string, run func()) {
	contenders[workload+" "+name] = run
}

func param(key string) int {
	for _, arg := range os.Args[3:] {
		if name, text, _ := strings.Cut(arg, "="); name == key {
			value, err := strconv.Atoi(text)
			if err != nil {
				log.Fatal(err)
			}
			return value
		}
	}
	log.Fatalf("the scenario has no parameter '%s'", key)
	return 0
}

type trial struct {
	elapsed    time.Duration
	operations int
	metrics    string
}

// time measures work, which does this many operations. Several calls add up.
func (t *trial) time(operations int, work func()) {
	start := time.Now()
	work()
	t.elapsed += time.Since(start)
	t.operations += operations
}

func (t *trial) report(metric string, value float64) {
	t.metrics += fmt.Sprintf(" %s=%g", metric, value)
}

// trials runs body, which returns what it computed, once for each trial that fxbench asks for.
func trials(body func(t *trial) uint64) {
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		var t trial
		check := body(&t)
		fmt.Printf("ns=%d ops=%d check=%d%s\n", t.elapsed.Nanoseconds(), t.operations, check, t.metrics)
	}
}

func main() {
	if len(os.Args) < 3 {
		for contender := range contenders {
			fmt.Println(contender)
		}
		return
	}
	runtime.GOMAXPROCS(param("workers"))
	contenders[os.Args[1]+" "+os.Args[2]]()
}
