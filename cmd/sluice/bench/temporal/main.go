// Command temporal does one of the benchmark's works on a Temporal server, and prints the nanoseconds that it took.
// It is a module of its own, which keeps the SDK out of Sluice's.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const queue = "bench"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// spawn is a full activity. A local one is not recorded before it starts, as a step of Sluice is.
func spawn(context.Context) error {
	if err := exec.Command("sh", "-c", "true").Run(); err != nil {
		return fmt.Errorf("running a step: %w", err)
	}
	return nil
}

func steps(ctx workflow.Context, count, atOnce int) (failure error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	lanes := workflow.NewWaitGroup(ctx)
	for range atOnce {
		lanes.Go(ctx, func(ctx workflow.Context) {
			for range count / atOnce {
				if err := workflow.ExecuteActivity(ctx, spawn).Get(ctx, nil); err != nil {
					failure = err
				}
			}
		})
	}
	lanes.Wait(ctx)
	return failure
}

func main() {
	if len(os.Args) != 6 {
		log.Fatal("usage: temporal ADDRESS RUNS CLIENTS STEPS AT_ONCE")
	}
	number := func(i int) int { return must(strconv.Atoi(os.Args[i])) }
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	c := must(client.DialContext(ctx, client.Options{HostPort: os.Args[1], Logger: slog.New(slog.DiscardHandler)}))
	defer c.Close()
	// The default of two pollers of each kind would not keep four steps going.
	w := worker.New(c, queue, worker.Options{MaxConcurrentWorkflowTaskPollers: 8, MaxConcurrentActivityTaskPollers: 8})
	w.RegisterWorkflow(steps)
	w.RegisterActivity(spawn)
	check(w.Start())

	work := func(runs, clients, count, atOnce int) time.Duration {
		var starters sync.WaitGroup
		begun := time.Now()
		for range clients {
			starters.Go(func() {
				started := make([]client.WorkflowRun, runs/clients)
				for i := range started {
					options := client.StartWorkflowOptions{TaskQueue: queue, EnableEagerStart: true}
					started[i] = must(c.ExecuteWorkflow(ctx, options, steps, count, atOnce))
				}
				for _, run := range started {
					check(run.Get(ctx, nil))
				}
			})
		}
		starters.Wait()
		return time.Since(begun)
	}
	work(1, 1, 3, 1) // The server loads its shard and the queue on first use.
	fmt.Println(work(number(2), number(3), number(4), number(5)).Nanoseconds())
}
