package attest

import (
	"fmt"

	"sluice/engine/flow"
	"sluice/engine/receipts"
	"sluice/engine/steps"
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
