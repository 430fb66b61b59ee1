package steps

import (
	"fmt"
	"maps"
	"slices"

	"sluice/engine/secrets"
	"sluice/expr"
)

// parseOutputs refuses outputs that hold a secret. They are stored, and a later step must not get a mask in the place of a value.
func (a *attempt) parseOutputs(text string, parse func(text string) (expr.Values, error)) (expr.Values, error) {
	masker := a.Masker.ForData()
	values, err := parse(text)
	if err != nil {
		// The complaint can quote the start of a secret, which could not be masked afterwards.
		if _, maskedErr := parse(masker.Text(text)); maskedErr != nil {
			err = maskedErr
		}
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if found := masker.Find(values[name]); found != nil {
			const remedy = "name the secret in the step that needs it, or keep a value that is public out of the secrets"
			return nil, fmt.Errorf("the output %s holds %s, and outputs are stored; %s", name, secrets.Describe(found), remedy)
		}
	}
	return values, nil
}

// parseAnswer is parseOutputs for what an agent said. Free text is for reading, as a log is, so it is masked.
func (c *consultation) parseAnswer(answer string) (expr.Values, error) {
	if len(c.Node.Outputs) > 0 {
		return c.parseOutputs(answer, c.Node.ParseAnswer)
	}
	values, err := c.Node.ParseAnswer(c.Masker.Text(answer))
	return c.Masker.Values(values), err
}
