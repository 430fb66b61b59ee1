package templates

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"sluice/lazy"
	"sluice/templates/yamldoc"
)

// Resources is what one step may use. A machine reserves it for the step, and holds the step to it. What is left out is not reserved.
//
//nolint:lll // A struct tag cannot be wrapped.
type Resources struct {
	yamldoc.Origin
	CPU    float64 `json:"cpu,omitempty" jsonschema:"How many cores the step runs on, as 2 or 0.5. It waits until they are free."`
	Memory Size    `json:"memory,omitempty" jsonschema:"The most memory that the step may use, as 512MB or 2GB. It waits until that is free, and fails if it uses more."`
}

// String describes the resources as in "2 CPU, 4GB of memory". It is "" if there are none.
func (r Resources) String() string {
	var parts []string
	if r.CPU > 0 {
		parts = append(parts, fmt.Sprintf("%g CPU", r.CPU))
	}
	if r.Memory > 0 {
		parts = append(parts, r.Memory.String()+" of memory")
	}
	return strings.Join(parts, ", ")
}

// over fills in what r leaves out from the resources of an outer scope.
func (r Resources) over(outer Resources) Resources {
	r.CPU = cmp.Or(r.CPU, outer.CPU)
	r.Memory = cmp.Or(r.Memory, outer.Memory)
	return r
}

const (
	leastCPU = 0.01
	mostCPU  = 4096
)

func (c *checker) checkResources(r Resources) {
	if at := r.Source.Get("cpu"); at != nil && at.Kind == yamldoc.Scalar {
		// Text that is no number has been reported already.
		cores, err := strconv.ParseFloat(at.Text, 64)
		if err == nil && (cores < leastCPU || cores > mostCPU) {
			c.report(at, fmt.Sprintf("choose a number of cores from %g to %d", leastCPU, mostCPU), "cpu cannot be %s", at.Text)
		}
	}
}

// Size is a number of bytes.
type Size int64

// The units count as Docker's do: 1GB is 1024MB.
const (
	megabyte Size = 1 << 20
	gigabyte Size = 1 << 30
	terabyte Size = 1 << 40
)

// sizePattern has at most six digits before the point, so that no size overflows.
const sizePattern = `^(\d{1,6}(?:\.\d+)?) ?([MGT])i?B?$`

var validSize = lazy.Regexp(sizePattern)

// DecodeYAML implements yamldoc.Unmarshaler.
func (s *Size) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	if !f.Expect(name, n, yamldoc.Scalar) {
		return
	}
	if parts := validSize().FindStringSubmatch(n.Text); parts != nil {
		count, _ := strconv.ParseFloat(parts[1], 64) // The pattern has checked it.
		unit := map[string]Size{"M": megabyte, "G": gigabyte, "T": terabyte}[parts[2]]
		*s = Size(count * float64(unit))
	}
	if *s < megabyte {
		f.Report(n, fmt.Sprintf("%s must be a size of at least 1MB, not %q", name, n.Text), "write a number and a unit, as 512MB or 2GB")
	}
}

// String writes the size as a workflow does, to two decimal places.
func (s Size) String() string {
	unit, name := megabyte, "MB"
	if s >= gigabyte {
		unit, name = gigabyte, "GB"
	}
	count := strconv.FormatFloat(float64(s)/float64(unit), 'f', 2, 64)
	return strings.TrimSuffix(strings.TrimRight(count, "0"), ".") + name
}
