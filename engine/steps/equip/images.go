package equip

import (
	"context"
	"errors"

	"sluice/engine/steps"
)

func image(_ context.Context, _ *steps.Execution, name string) (*steps.Image, error) {
	if name == "" {
		return nil, nil
	}
	return nil, errors.New("this version cannot run containers")
}
