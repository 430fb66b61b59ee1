package control

import (
	"context"
	"fmt"

	"sluice/engine/callbacks"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// CallBack gives a wait the body that was posted to its address. A body that is refused does not use the address up.
func (svc *Service) CallBack(ctx context.Context, token string, body []byte) error {
	callback, err := svc.Callbacks.Find(ctx, token)
	if err != nil {
		return err
	}
	origin, definition, err := svc.Projects.Pinned(ctx, callback.RunID)
	if err != nil {
		return err
	}
	// A run that has ended has nothing to say that is worth a driver.
	head, err := svc.Store.Head(ctx, callback.RunID)
	if err != nil {
		return err
	}
	if head.Status.IsFinal() {
		return errs.Refusal("this callback has been received already, or nothing waits for it any more")
	}
	outputs, err := definition.Workflow.Nodes[callback.Node].ParseCallback(body)
	if err != nil {
		return errs.Invalid(err.Error())
	}
	masker, err := svc.Secrets.MaskerOfRun(ctx, origin.Project, callback.RootID)
	if err != nil {
		return fmt.Errorf("loading the project's secrets: %w", err)
	}
	// The sender is not told which secret it has hit on.
	text := fmt.Sprint(outputs)
	if callbacks.HideTokens(text) != text || masker.ForData().Find(map[string]any(outputs)) != nil {
		return errs.Invalid("the body holds a credential, and outputs are stored")
	}
	called := &flow.CalledBack{CallbackID: callback.ID(), Outputs: outputs}
	return svc.Runner.Signal(ctx, callback.RootID, store.Signal{Run: callback.RunID, Callback: called})
}
