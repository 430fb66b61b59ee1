package templates

import (
	"fmt"
	"slices"

	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// validImage matches [HOST[:PORT]/]PATH[:TAG][@DIGEST]. Such a name starts with a letter or a digit, so no engine takes it for an option.
var validImage = lazy.Regexp(`^([A-Za-z0-9][A-Za-z0-9.-]*(:\d+)?/)?` +
	`[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*` +
	`(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$`)

// CheckImage says why text cannot name a container image, or returns nil.
func CheckImage(name string) error {
	if len(name) > 512 || !validImage().MatchString(name) {
		return fmt.Errorf("%.80q is not the name of an image; write one such as node:22 or ghcr.io/acme/build:1.4", name)
	}
	return nil
}

func (c *checker) checkImage(at *yamldoc.Node) {
	if !isFixedText(at) {
		return
	}
	if err := CheckImage(at.Text); err != nil {
		c.File.ReportError(at, err)
	}
}

func (c *checker) checkStepImage(at *yamldoc.Node) {
	if !isNoImage(at) {
		c.checkImage(at)
	}
}

// isNoImage reports whether an image key has empty text, with which a node or a group leaves the image around it.
func isNoImage(at *yamldoc.Node) bool { return at != nil && at.Kind == yamldoc.Scalar && at.Text == "" }

// ImageOf returns the nearest image that is named for a node's command, or for the commands of its plans. It is nil if there is none.
func (w *Workflow) ImageOf(n *Node) *Text {
	image, _ := w.imageAndTools(n)
	return image
}

// imageAndTools returns a node's image, and a tools key that is at least as near to the node as that image is.
func (w *Workflow) imageAndTools(n *Node) (image *Text, tools *yamldoc.Node) {
	if n.Command() == nil && n.Plan == "" {
		return nil, nil
	}
	for _, scope := range slices.Backward(append(w.Scopes(), n.Equipment())) {
		if len(scope.Tools) > 0 {
			tools = scope.Source.Key("tools")
		}
		if scope.Image == nil {
			continue
		}
		if isNoImage(scope.Image.Source) {
			return nil, nil
		}
		return scope.Image, tools
	}
	return nil, nil
}

// checkContainer reports what a node asks for that a step in a container cannot have.
// The tools of a scope further out are for its other steps, and are left behind.
func (c *checker) checkContainer(n *Node) {
	image, tools := c.imageAndTools(n)
	if image == nil {
		return
	}
	if tools != nil {
		const hint = `choose an image that has them, or run the step outside the container with image: ""`
		c.report(tools, hint, "%q runs in a container, which has the tools of its image and no others", n.ID)
	}
	if path := n.OutsidePath(); path != "" {
		const hint = `run the step outside the container with image: ""`
		c.report(n.key, hint, "a container gets only the workspace, so the sandbox of %q cannot open %s", n.ID, path)
	}
}

// OutsidePath returns a path outside the workspace that the node's sandbox opens, or "".
func (n *Node) OutsidePath() string {
	if n.Sandbox == nil {
		return ""
	}
	paths := slices.Concat(n.Sandbox.Read, n.Sandbox.Write)
	if i := slices.IndexFunc(paths, IsOutside); i >= 0 {
		return paths[i]
	}
	return ""
}
