package screen

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"sluice/engine/notify"
)

// Channels lists channels, and then what is wrong with any.
func (s *Screen) Channels(all notify.Channels) {
	rows := [][]string{s.heading("CHANNEL", "GOES TO", "GETS", "WAITING", "GIVEN UP", "LAST SENT")}
	var notes []string
	if all.Problem != "" {
		notes = append(notes, "Messages wait and clicks are refused, as "+all.Problem)
	}
	for _, c := range all.Channels {
		sent := "never"
		if !c.SentAt.IsZero() {
			sent = clock(c.SentAt)
		}
		gets := cmp.Or(strings.Join(c.Gets, ", "), "approvals that name it")
		rows = append(rows, []string{
			safe(c.Name),
			string(c.Service) + " " + safe(c.Target),
			gets,
			strconv.Itoa(c.Backlog),
			strconv.Itoa(c.Dropped),
			sent,
		})
		switch {
		case c.Problem != "":
			notes = append(notes, c.Name+": "+c.Problem)
		case !c.RetryAt.IsZero():
			notes = append(notes, fmt.Sprintf("%s is failing: %s; the next try is at %s", c.Name, c.Error, clock(c.RetryAt)))
		case c.Error != "":
			notes = append(notes, fmt.Sprintf("%s last had an error at %s: %s", c.Name, clock(c.ErrorAt), c.Error))
		}
	}
	if len(all.Channels) > 0 {
		s.table("", rows)
	} else if all.Problem == "" {
		s.Printf("The tracked branch has no channels. They go under notify in .sluice/project.yaml.\n")
	}
	for _, note := range notes {
		s.Printf("%s\n", s.paint(yellow, safe(note)))
	}
}
