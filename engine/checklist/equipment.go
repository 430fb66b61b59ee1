package checklist

import "sluice/templates"

// writeEquipment writes the tools, the image and the services of a workflow or a node. scope says which steps they are for.
func (w *writer) writeEquipment(scope string, equipment templates.Equipment) {
	if equipment.IsEmpty() {
		return
	}
	w.writeValues("For "+scope+", use these versions and no others:", equipment.Source.Get("tools"))
	switch image := equipment.Image; {
	case image == nil:
	case image.Source.Text == "":
		w.item("For %s, use no container.", scope)
	default:
		w.item("For %s, run commands in a container of %s, with the files mounted.", scope, code(image.Source.Text))
	}
	for _, name := range equipment.Services.InOrder(equipment.Source) {
		variable := templates.ServiceVariable(name)
		w.item("For %s, keep the service %s running, and set %s and %s to its address. A `run` command listens on a free `PORT`.",
			scope, code(name), code(variable+"_HOST"), code(variable+"_PORT"))
		w.writeValues("It is:", equipment.Services[name].Source)
	}
}
