package main

import (
	"strings"
	"testing"
)

func TestRules(t *testing.T) {
	for code, want := range map[string]string{
		"if err := f(); err != nil {}":          "",
		"if s.n, err = f(); err != nil {}":      "",
		"if a, b := f(), g(); a < b {}":         "",
		"if s.text = mask(s); err != nil {}":    unrelatedStatement,
		"if a, b = 1, g(); b {}":                unrelatedStatement,
		"if f(); done {}":                       unrelatedStatement,
		"if a { f() } else if b { g() }":        "",
		"if a { return } else if b { g() }":     elseAfterJump,
		"a, b, c := f()":                        "",
		"a, b = b, a":                           "",
		"a, b, c = 1, 2, 3":                     longAssignment,
		"err = errors.Join(err, file.Close())":  "",
		"err = errors.Join(err, errors.New(a))": "",
		"name = cmp.Or(name, nameOf(a))":        "",
		"err = errors.Join(err, save())":        eagerCall,
		"err = errors.Join(load(), save())":     eagerCall,
		"err = cmp.Or(err, save())":             eagerCall,
	} {
		problems, err := checkFile("a.go", "package a\nfunc a() {\n"+code+"\n}")
		if err != nil {
			t.Fatal(err)
		}
		_, got, _ := strings.Cut(strings.Join(problems, "\n"), ": ")
		if got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
