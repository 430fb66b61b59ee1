package server

import (
	"context"
	"fmt"
	"html"
	"unicode/utf8"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/server/api"
)

// GetBadge gives one answer for a project that is private and for one that does not exist.
func (h handlers) GetBadge(ctx context.Context, _ api.GetBadgeRequestObject) (api.GetBadgeResponseObject, error) {
	c := callOf(ctx)
	registry, err := h.Engine.Projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	workflow := c.pathValue("workflow")
	project, missing := registry.Find(c.pathValue("project"))
	switch {
	case missing == nil && h.Engine.Projects.IsBadgePublic(project.Path, workflow):
		c.Set(fiber.HeaderCrossOriginResourcePolicy, "cross-origin")
	case c.credential.Person == "":
		return nil, fiber.NewError(fiber.StatusUnauthorized, "sign in to see this badge, or set public_badges in the project file")
	case missing != nil || !c.credential.Grants.Allow(access.Viewer, project.Name):
		return nil, errs.NotFound("there is no such badge")
	default:
		if _, err := h.Engine.Authoring.Workflow(ctx, project, workflow); err != nil {
			return nil, err
		}
	}
	status, err := h.Engine.Runs.LatestResult(ctx, project.Path, workflow)
	return badge{label: workflow, status: status}, err
}

// badge is the picture of how a workflow last ended.
type badge struct {
	label  string
	status flow.RunStatus
}

// badgeSVG takes the two texts, the colour, the widths of the two halves and of the whole, and the middles of the halves.
const badgeSVG = `<svg xmlns="http://www.w3.org/2000/svg" width="%[6]d" height="20" role="img" aria-label="%[1]s: %[2]s">
<title>%[1]s: %[2]s</title>
<clipPath id="round"><rect width="%[6]d" height="20" rx="3"/></clipPath>
<g clip-path="url(#round)"><rect width="%[4]d" height="20" fill="#495057"/><rect x="%[4]d" width="%[5]d" height="20" fill="%[3]s"/></g>
<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">
<text x="%[7]d" y="14">%[1]s</text><text x="%[8]d" y="14">%[2]s</text>
</g>
</svg>
`

func (b badge) VisitGetBadgeResponse(c *fiber.Ctx) error {
	word, colour := "no status", "#6c757d"
	if b.status == flow.Succeeded {
		word, colour = "passing", "#237a35"
	} else if b.status != "" {
		word, colour = "failing", "#c92a2a"
	}
	left, right := textWidth(b.label), textWidth(word)
	c.Type("svg")
	return c.SendString(fmt.Sprintf(badgeSVG, html.EscapeString(b.label), word, colour, left, right, left+right, left/2, left+right/2))
}

// textWidth estimates the pixels that a text takes with its margins. The server does not know the viewer's font.
func textWidth(text string) int {
	const narrow, wide, margins = 7, 12, 12
	width := margins
	for _, r := range text {
		if r < utf8.RuneSelf {
			width += narrow
		} else {
			width += wide
		}
	}
	return width
}
