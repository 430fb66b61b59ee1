package runs

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"sluice/engine/flow"
)

// ServiceLogsOf returns the logs that the step of an event has if it is the one that starts its services.
// A service that several steps share has its log under the first of them, and again under the first step after a resume.
func (w *Watcher) ServiceLogsOf(event flow.Event) (logs []Log) {
	step, isStart := event.Data.(flow.StepStarted)
	if !isStart {
		return nil
	}
	for _, name := range step.Services {
		log, _, _ := w.LogOf(event)
		log.Service = name
		logs = append(logs, log)
	}
	return logs
}

// startedServices returns the logs of the services that the step of an event did start.
func (svc *Service) startedServices(ctx context.Context, watcher *Watcher, event flow.Event) (logs []Log, err error) {
	for _, log := range watcher.ServiceLogsOf(event) {
		path := svc.Home.Step(log.Run, log.Step).ServiceLog(log.Service)
		_, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			_, err = svc.Files.Open(ctx, log.Run, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		logs = append(logs, log)
	}
	return logs, nil
}
