package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/flow"
)

// TestReport is the record of the tests that one attempt of a check reported.
// All its tests are in one row, since a row for each would make a large report slow to write and to remove.
type TestReport struct {
	ID, RunID, Project, Node, Item string
	RecordedAt                     int64
	// Content is a digest of what the attempt ran on. It is "" if the files changed while it ran.
	Content string

	// SaveTestReport fills the rest in. Outcomes is a digest of which tests passed and which failed.
	Outcomes     string
	HasFlakyTest bool
	// Tests is gzipped JSON. TestsOf reads it.
	Tests []byte
}

// SaveTestReport stores the tests of an attempt, under the lease of its run's root.
func (s *Store) SaveTestReport(ctx context.Context, lease Lease, report TestReport, tests []flow.TestResult) (err error) {
	report.Outcomes = outcomesDigest(tests)
	report.HasFlakyTest = slices.ContainsFunc(tests, func(test flow.TestResult) bool { return test.Status == flow.TestFlaky })
	report.Tests, err = packTests(tests)
	if err != nil {
		return fmt.Errorf("packing the test results: %w", err)
	}
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		var held []int
		if err := tx.Raw("SELECT 1 FROM runs WHERE id = ? AND fence = ?", lease.Root, lease.Fence).Scan(&held).Error; err != nil {
			return err
		}
		if len(held) == 0 {
			return ErrFenced
		}
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&report).Error
	})
}

// outcomesDigest is the same for two reports that differ only in their order, times and messages.
func outcomesDigest(tests []flow.TestResult) string {
	lines := make([]string, len(tests))
	for i, test := range tests {
		lines[i] = test.Suite + "\x00" + test.Name + "\x00" + string(test.Status) + "\x00"
	}
	slices.Sort(lines)
	hash := sha256.New()
	for _, line := range lines {
		hash.Write([]byte(line))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

//nolint:wrapcheck // The caller says what was being done.
func packTests(tests []flow.TestResult) ([]byte, error) {
	var packed bytes.Buffer
	zipper, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(zipper).Encode(tests); err != nil {
		return nil, err
	}
	if err := zipper.Close(); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// TestsOf returns the tests of a report, or nil if retention has removed the report with its run.
func (s *Store) TestsOf(ctx context.Context, id string) (tests []flow.TestResult, err error) {
	rows, err := fetch[[]TestReport](ctx, s, "SELECT tests FROM test_reports WHERE id = ?", id)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(rows[0].Tests))
	if err != nil {
		return nil, fmt.Errorf("unpacking test report %s: %w", id, err)
	}
	if err := json.NewDecoder(unzipped).Decode(&tests); err != nil {
		return nil, fmt.Errorf("reading test report %s: %w", id, err)
	}
	return tests, nil
}

// DisagreeingTestReports returns, newest first and without their tests, the reports that may show a flaky test:
// all those of the latest contents on which a project's checks did not always have the same outcomes.
func (s *Store) DisagreeingTestReports(ctx context.Context, project string, mostContents int) ([]TestReport, error) {
	const query = `SELECT id, run_id, node, item, recorded_at, content, outcomes FROM test_reports WHERE project = ? AND content IN (
			SELECT content FROM test_reports WHERE project = ? AND content <> '' GROUP BY content
			HAVING MIN(outcomes) <> MAX(outcomes) OR MAX(CASE WHEN has_flaky_test THEN 1 ELSE 0 END) = 1
			ORDER BY MAX(recorded_at) DESC LIMIT ?
		) ORDER BY recorded_at DESC, id`
	return fetch[[]TestReport](ctx, s, query, project, project, mostContents)
}

// forgetContent keeps a report from being compared with any other, if its check had files that changed, or a build of other files.
func forgetContent(tx *gorm.DB, run string, result *flow.Result) error {
	sawItsTree := !result.IsStale && !result.OnOldBuild
	if sawItsTree || result.TestReport == "" {
		return nil
	}
	return tx.Exec("UPDATE test_reports SET content = '' WHERE id = ? AND run_id = ?", result.TestReport, run).Error
}
