package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine"
	"sluice/engine/cluster"
	"sluice/engine/machines"
	"sluice/engine/proc"
)

// spareThreads keeps a server or a worker alive while a step has used up the machine's processes.
const spareThreads = 48

// workOptions is how a server or a worker drives runs.
type workOptions struct {
	labels       []string
	slots        int
	maxSteps     int
	drain, lease time.Duration
	// endsSteps is set if drain is a limit for every step, and not only for the idempotent ones.
	endsSteps           bool
	logFormat, logLevel string
}

func (how *workOptions) addFlags(cmd *cobra.Command, slots int) {
	flags := cmd.Flags()
	flags.StringSliceVar(&how.labels, "labels", nil, "what runs_on can ask for here, beside SLUICE_LABELS, the system and the processor")
	flags.IntVar(&how.slots, "slots", slots,
		"how many runs to drive before new ones are left to other machines; -1 for any number")
	flags.IntVar(&how.maxSteps, "max-steps", 0,
		"how many steps run at once, and how many agents beside them (default: 4 and 2 for each core, and more while they are idle)")
	flags.DurationVar(&how.lease, "lease", cluster.DefaultLease, "how long this machine may be silent before others take over its runs")
	flags.DurationVar(&how.drain, "drain", 30*time.Second,
		"how long steps get to finish after SIGTERM; unless it is given, those that are not idempotent get all their time")
	flags.StringVar(&how.logFormat, "log-format", "", "json or text (default: text on a terminal, else json)")
	flags.StringVar(&how.logLevel, "log-level", "info", "debug, info, warn or error")
	completeFlag(cmd, "log-format", []string{"json", "text"})
}

func (how *workOptions) engineConfig(cmd *cobra.Command) (engine.Config, error) {
	if how.slots < machines.AnyNumber || how.lease < cluster.ShortestLease {
		return engine.Config{}, usageError(cmd, "--slots cannot be less than -1, nor --lease less than "+cluster.ShortestLease.String())
	}
	if cmd.Flag("max-steps").Changed && how.maxSteps < 1 {
		return engine.Config{}, usageError(cmd, "--max-steps cannot be less than 1")
	}
	config, err := engineConfig()
	if err != nil {
		return engine.Config{}, err
	}
	config.Labels = append(config.Labels, how.labels...)
	config.MaxSteps = cmp.Or(how.maxSteps, config.MaxSteps)
	if how.slots != machines.AnyNumber {
		config.Slots = &how.slots
	}
	how.endsSteps = cmd.Flag("drain").Changed
	if !how.endsSteps {
		config.DrainGrace = how.drain
	}
	if cmd.Flag("lease").Changed {
		config.Lease = how.lease
	}
	return config, nil
}

// draining returns a context that lasts as long as steps get to finish. Another signal cuts it short.
func (how *workOptions) draining(ctx context.Context, signals <-chan os.Signal) (context.Context, context.CancelFunc) {
	draining, cutShort := context.WithCancel(ctx)
	if how.endsSteps {
		time.AfterFunc(how.drain, cutShort)
	}
	go func() {
		<-signals
		cutShort()
	}()
	return draining, cutShort
}

func (a *app) workerCommand() *cobra.Command {
	var how workOptions
	cmd := &cobra.Command{
		Use:         "worker",
		Short:       "Drive the runs that servers on the same PostgreSQL start",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := how.engineConfig(cmd)
			switch {
			case err != nil:
				return err
			case config.DatabaseURL == "":
				return errors.New("a worker needs the servers' PostgreSQL; set SLUICE_DATABASE_URL")
			case how.slots == 0:
				return usageError(cmd, "a worker with no slots would do nothing")
			}
			return a.work(cmd.Context(), how, config)
		},
	}
	how.addFlags(cmd, 2*runtime.NumCPU())
	return cmd
}

func (a *app) work(ctx context.Context, how workOptions, config engine.Config) error {
	log, err := a.logger(how.logFormat, how.logLevel)
	if err != nil {
		return err
	}
	restoreCollector()
	proc.ReserveThreads(spareThreads)
	signals := make(chan os.Signal, 2)
	notifyOfStops(signals)
	config.Serving = true
	config.Role = machines.WorkerRole
	config.Version = version()
	config.Log = log
	e, err := a.local.openEngineWith(ctx, config)
	if err != nil {
		return err
	}
	if err := e.Machines.Announce(ctx); err != nil {
		return err
	}
	e.StartLoops(ctx, "")
	workers, err := e.Machines.List(ctx)
	if err != nil {
		return err
	}
	if err := a.show(workers, func() { a.out.Workers(workers) }); err != nil {
		return err
	}
	<-signals
	draining, cutShort := how.draining(ctx, signals)
	defer cutShort()
	if e.Runner.Drain(draining) != nil {
		log.Warn("ending the steps that are still running; their runs are interrupted")
	}
	return nil
}

func (a *app) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "workers",
		Short: "List the servers and workers, and the runs that wait for one",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			workers, err := a.backend.Machines.List(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(workers, func() { a.out.Workers(workers) })
		},
	}
}
