package main

import (
	"encoding/json"
	"fmt"

	"sluice/cmd/sluice/screen"
	"sluice/templates/convert"
)

// output is the command's two streams, and whether its result is JSON.
type output struct {
	out, errs *screen.Screen
	asJSON    bool
	// printedJSON is set once standard output has its one JSON value.
	printedJSON bool
}

// progress returns where anything but the result goes.
func (o *output) progress() *screen.Screen {
	if o.asJSON {
		return o.errs
	}
	return o.out
}

func (o *output) printJSON(value any) error {
	o.printedJSON = true
	encoder := json.NewEncoder(o.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("printing the result: %w", err)
	}
	return nil
}

// show prints a result as JSON, or else calls printText.
func (o *output) show(value any, printText func()) error {
	if o.asJSON {
		return o.printJSON(value)
	}
	printText()
	return nil
}

// showCheck is show for the result of a check. If the check has not passed, the command fails.
func (o *output) showCheck(value any, hasPassed bool, printText func()) error {
	if err := o.show(value, printText); err != nil {
		return err
	}
	if !hasPassed {
		return exit(exitFailed)
	}
	return nil
}

// printNotices prints what a conversion changed.
func (o *output) printNotices(notices []convert.Notice) {
	for _, notice := range notices {
		o.errs.Notice(notice.String())
	}
}
