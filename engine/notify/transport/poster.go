package transport

import "context"

// Poster takes notices for people to read. One that is no [Chat] cannot rewrite a notice, and shows its link in place of its buttons.
type Poster interface {
	// Post sends a notice. A retry of the same message has the same name.
	Post(ctx context.Context, channel, name string, notice Notice) (Receipt, error)
}

// shownParts returns the parts of a notice that have a text, and then its diff.
func shownParts(notice Notice) (parts []Part) {
	for _, part := range notice.Parts {
		if part.Text != "" {
			parts = append(parts, part)
		}
	}
	if notice.Diff != "" {
		parts = append(parts, Part{Label: "Changes", Text: notice.Diff})
	}
	return parts
}

// linkLabel says what a notice's link is for.
func linkLabel(notice Notice) string {
	if notice.Tone == Asking {
		return "Decide in Sluice"
	}
	return "Open in Sluice"
}
