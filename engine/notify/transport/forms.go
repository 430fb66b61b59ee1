package transport

import (
	"cmp"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates"
)

// This file turns the fields of an approval into the services' forms, and reads those forms back.

const (
	// A message has at most 50 blocks, and a size that its texts must share.
	slackMostFields, slackMostChoices, slackChoiceLimit, slackLabelLimit = 20, 25, 75, 200
	slackFieldAction                                                     = "value"

	discordMostFields, discordMostChoices, discordChoiceLimit = 5, 25, 100
	discordLabelLimit, discordHintLimit, discordIDLimit       = 45, 100, 100
	discordSelect, discordTextInput, discordLabel             = 3, 4, 18
	discordFormSubmit, discordShowForm                        = 5, 9
)

// slackInputs returns a block for each field. Slack sends what they hold along with any click in their message.
func slackInputs(fields templates.Fields) (blocks []object) {
	for _, field := range fields {
		block := object{"type": "input", "block_id": field.Name, "label": slackPlain(field.Name, slackLabelLimit)}
		var options []object
		for _, choice := range menuOf(field, slackMostChoices, slackChoiceLimit) {
			options = append(options, object{"text": slackPlain(choice, slackChoiceLimit), "value": choice})
		}
		if options != nil {
			block["element"] = object{"type": "static_select", "action_id": slackFieldAction, "options": options}
		} else {
			block["element"] = object{"type": "plain_text_input", "action_id": slackFieldAction}
			block["hint"] = slackPlain("It takes "+field.Takes()+".", slackLabelLimit)
		}
		blocks = append(blocks, block)
	}
	if len(fields) > slackMostFields || slackSize(blocks) > slackBlocksLimit/2 {
		const note = "Its fields are too many to fill in here; approve it in Sluice."
		return []object{{"type": "section", "text": slackPlain(note, slackTextLimit)}}
	}
	return blocks
}

// slackState is what the inputs of a message hold, by block and then by action.
type slackState struct {
	Values map[string]map[string]struct {
		Value    string
		Selected struct{ Value string } `json:"selected_option"`
	}
}

func (s slackState) outputs() expr.Values {
	outputs := expr.Values{}
	for name, actions := range s.Values {
		input := actions[slackFieldAction]
		outputs[name] = cmp.Or(input.Selected.Value, input.Value)
	}
	return outputs
}

// Form implements Dialog.
func (Discord) Form(click Click, fields templates.Fields) []byte {
	if len(fields) > discordMostFields {
		return nil
	}
	var labels []object
	for _, field := range fields {
		if length(field.Name) > discordIDLimit {
			return nil
		}
		label := object{"type": discordLabel, "label": line(field.Name, discordLabelLimit, asItIs)}
		var options []object
		for _, choice := range menuOf(field, discordMostChoices, discordChoiceLimit) {
			options = append(options, object{"label": line(choice, discordChoiceLimit, asItIs), "value": choice})
		}
		if options != nil {
			label["component"] = object{"type": discordSelect, "custom_id": field.Name, "options": options}
		} else {
			label["component"] = object{"type": discordTextInput, "custom_id": field.Name, "style": 1}
			label["description"] = line("It takes "+field.Takes()+".", discordHintLimit, asItIs)
		}
		labels = append(labels, label)
	}
	return encode(object{"type": discordShowForm, "data": object{"custom_id": click.value(), "title": "Approve", "components": labels}})
}

// discordForm is what a submitted form holds.
type discordForm []struct {
	Component struct {
		CustomID string `json:"custom_id"`
		Value    string
		Values   []string
	}
}

func (f discordForm) outputs() expr.Values {
	outputs := expr.Values{}
	for _, label := range f {
		input := label.Component
		outputs[input.CustomID] = cmp.Or(append(input.Values, input.Value)...)
	}
	return outputs
}

// menuOf returns the choices to show for a field, or nil if it takes a line of text. A menu has limits that a line has not.
func menuOf(field templates.Field, mostChoices, longestChoice int) []string {
	if field.Type == expr.KindBoolean {
		return []string{"true", "false"}
	}
	isUnfit := func(choice string) bool { return strings.TrimSpace(choice) == "" || length(choice) > longestChoice }
	if len(field.Choices) > mostChoices || slices.ContainsFunc(field.Choices, isUnfit) {
		return nil
	}
	// Both services refuse a menu that has a value twice.
	var menu []string
	for _, choice := range field.Choices {
		if !slices.Contains(menu, choice) {
			menu = append(menu, choice)
		}
	}
	return menu
}
