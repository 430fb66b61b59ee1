// Package screen words and draws what the command line prints.
//
// A Screen is one stream. It has a method for each result that a command prints, and knows nothing but the value that it is given.
// Progress shows a run while it happens, and Logs prints what its steps print.
// Text that comes from a workflow or a step must pass through safe or oneLine, which disarm control characters.
package screen

import (
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"sluice/templates/yamldoc"
)

// Screen is a stream that people read.
type Screen struct {
	*os.File
	// Server is the address that the commands which it suggests must name.
	Server           string
	terminal, colour bool
}

// New returns a screen that is styled if it is a terminal and NO_COLOR is not set.
func New(file *os.File) *Screen {
	terminal := term.IsTerminal(int(file.Fd()))
	colour := terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &Screen{File: file, terminal: terminal, colour: colour}
}

// IsTerminal reports whether a person is likely to be watching.
func (s *Screen) IsTerminal() bool { return s.terminal }

// CanAsk reports whether input is a terminal that this process may read without being suspended.
func CanAsk(input *os.File) bool {
	group, err := unix.IoctlGetInt(int(input.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return term.IsTerminal(int(input.Fd())) && (err != nil || group == 0 || group == own)
}

// Printf prints. A reader that has gone is no reason to stop a run, so there is no error.
func (s *Screen) Printf(format string, args ...any) { _, _ = fmt.Fprintf(s.File, format, args...) }

var (
	bold   = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	green  = lipgloss.NewStyle().Foreground(lipgloss.Green)
	red    = lipgloss.NewStyle().Foreground(lipgloss.Red)
	yellow = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	cyan   = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

func (s *Screen) paint(style lipgloss.Style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return style.Render(text)
}

type look struct {
	sign  string
	style lipgloss.Style
}

// looks holds the sign and colour of each status of a run, a node, an environment or a deployment.
var looks = map[string]look{
	"succeeded":        {sign: "✓", style: green},
	"failed":           {sign: "✗", style: red},
	"rejected":         {sign: "✗", style: red},
	"cancelled":        {sign: "■", style: yellow},
	"running":          {sign: "▸", style: cyan},
	"retrying":         {sign: "↻", style: yellow},
	"queued":           {sign: "…", style: cyan},
	"waiting":          {sign: "…", style: yellow},
	"waiting_approval": {sign: "?", style: yellow},
	"needs_human":      {sign: "!", style: yellow},
	"interrupted":      {sign: "!", style: yellow},
	"paused":           {sign: "‖", style: yellow},
	"pending":          {sign: "·", style: faint},
	"skipped":          {sign: "-", style: faint},
	"not_reached":      {sign: "-", style: faint},
	"deployed":         {sign: "✓", style: green},
	"deploying":        {sign: "▸", style: cyan},
	"uncertain":        {sign: "!", style: red},
	"rolled_back":      {sign: "↩", style: yellow},
	"superseded":       {sign: "-", style: faint},
	"empty":            {sign: "-", style: faint},
}

func sign[S ~string](s *Screen, status S) string {
	return s.paint(looks[string(status)].style, looks[string(status)].sign)
}

func coloured[S ~string](s *Screen, status S) string {
	return s.paint(looks[string(status)].style, string(status))
}

// safe keeps text from a workflow or a step from moving the cursor or hiding itself, as it could in a request.
func safe(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// oneLine is safe text on a single line of at most width cells.
func oneLine(text string, width int) string {
	return ansi.Truncate(strings.Join(strings.Fields(safe(text)), " "), width, "…")
}

func indent(text, margin string) string {
	return margin + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+margin)
}

// Count words a number of things.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }

// table prints rows in columns. The last column may be of any width.
func (s *Screen) table(margin string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := margin
		for i, cell := range row {
			line += cell
			if i < len(row)-1 && widths[i] > 0 {
				line += strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
			}
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	s.Printf("%s", out.String())
}

func (s *Screen) heading(titles ...string) []string {
	for i, title := range titles {
		titles[i] = s.paint(faint, title)
	}
	return titles
}

// Suggestion is a command to type, with what it is for.
type Suggestion struct{ Command, Purpose string }

// Next prints commands to type, each with what it is for.
func (s *Screen) Next(steps ...Suggestion) {
	if len(steps) == 0 {
		return
	}
	rows := make([][]string, len(steps))
	for i, step := range steps {
		if s.Server != "" {
			step.Command += " --server " + s.Server
		}
		rows[i] = []string{s.paint(cyan, safe(step.Command)), s.paint(faint, "# "+step.Purpose)}
	}
	s.Printf("\nNext:\n")
	s.table("  ", rows)
}

// Error prints an error.
func (s *Screen) Error(err error) {
	s.Printf("%s %s\n", s.paint(red, "sluice:"), strings.TrimSpace(safe(err.Error())))
}

// Notice prints one line that asks for attention.
func (s *Screen) Notice(text string) {
	s.Printf("%s\n", s.paint(yellow, strings.Join(strings.Fields(safe(text)), " ")))
}

// Diagnostics prints mistakes in files.
func (s *Screen) Diagnostics(problems yamldoc.Diagnostics) {
	for _, problem := range problems {
		first, rest, _ := strings.Cut(safe(problem.String()), "\n")
		s.Printf("%s\n%s\n\n", s.paint(bold, first), rest)
	}
	s.Printf("%s %s\n", sign(s, "failed"), Count(len(problems), "mistake"))
}
