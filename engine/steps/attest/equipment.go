package attest

import (
	"context"
	"fmt"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/steps"
	"sluice/engine/store"
)

// EquipmentOf returns what a step ran with as a receipt lists it, or nil if the step had no tool and no image.
func EquipmentOf(step *steps.Attempt, node string, used flow.Used) *receipts.Equipment {
	if used.IsZero() {
		return nil
	}
	a := attempt{step}
	return &receipts.Equipment{
		Node:          node,
		Tools:         a.publicValues(used.Tools),
		Image:         a.publicText(used.Image),
		ServiceImages: a.publicValues(used.ServiceImages),
	}
}

func (a attempt) publicValues(values map[string]string) map[string]string {
	public := make(map[string]string, len(values))
	for name, value := range values {
		public[name] = a.publicText(value)
	}
	return public
}

// addEquipment lists what a step ran with. A node has several entries only if its attempts or items differed.
func (h *history) addEquipment(node string, used flow.Used) {
	equipment := EquipmentOf(h.Attempt, node, used)
	if equipment != nil && h.isNew(fmt.Sprint(*equipment)) {
		h.Equipment = append(h.Equipment, *equipment)
	}
}

// addEquipmentOfItem lists what the steps of a called run had, where nothing else of that run counts. Its checks still do.
func (h *history) addEquipmentOfItem(ctx context.Context, id, path string) error {
	if !h.hasEquipment() {
		return nil
	}
	filter := store.EventFilter{Types: []string{"step_started", "step_ended"}}
	for {
		events, err := h.Store.Events(ctx, id, filter)
		if err != nil {
			return err
		}
		for _, event := range events {
			filter.After = event.Seq
			name := h.publicText(path + event.Node)
			if ended, isEnd := event.Data.(flow.StepEnded); isEnd {
				h.addEquipment(name, ended.Result.Used)
			}
			if started, _ := event.Data.(flow.StepStarted); started.Child != "" {
				if err := h.addEquipmentOfItem(ctx, started.Child, flow.StepName(name, started.Label)+"/"); err != nil {
					return err
				}
			}
		}
		if len(events) < store.EventsPerPage {
			return nil
		}
	}
}

// mayHaveEquipment reports whether any step of the run can have a tool or an image. If none can, the logs of its items need not be read.
func (a attempt) mayHaveEquipment() bool {
	needs := a.Version.Entry.Project.NeedsOf(a.Version.Entry.Workflow)
	return needs.HasTools || needs.HasImages
}
