package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/expr/suggest"
	"sluice/server/api"
)

// call is what the guard has established about a request. Handlers take the run and the project from here, never from the path.
type call struct {
	*fiber.Ctx
	op *operation
	// credential is zero for a caller who is not signed in.
	credential access.Credential
	// secret is the token or the session cookie that the caller showed.
	secret   string
	registry projects.Registry
	project  projectref.Project
	run      store.Head
	// request is the id of the request that the path names, or else of its run.
	request string
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

func (c *call) caller() access.Caller { return c.credential.Caller }

// requireGuard fails closed for a route that the guard has not passed.
func requireGuard(next api.StrictHandlerFunc, operationID string) api.StrictHandlerFunc {
	return func(c *fiber.Ctx, request any) (any, error) {
		passed, isGuarded := c.UserContext().Value(callKey{}).(*call)
		if !isGuarded || !strings.EqualFold(passed.op.ID, operationID) {
			return nil, fmt.Errorf("%s was reached without its guard", operationID)
		}
		return next(c, request)
	}
}

// guard comes before an operation reads anything of its request.
func (s *Server) guard(op *operation) fiber.Handler {
	return func(ctx *fiber.Ctx) error {
		c := &call{Ctx: ctx, op: op}
		ctx.Locals(callKey{}, c)
		ctx.Set(fiber.HeaderCacheControl, "no-store")
		if err := s.admit(c); err != nil {
			return err
		}
		if err := c.checkQuery(); err != nil {
			return err
		}
		if op.Body.Content[fiber.MIMEApplicationJSON] != nil {
			c.treatBodyAsJSON()
		}
		ctx.SetUserContext(context.WithValue(context.WithoutCancel(s.closing), callKey{}, c))
		return ctx.Next()
	}
}

// admit lets anyone call a public operation. For the others, the caller must be known and have the role.
func (s *Server) admit(c *call) error {
	if c.op.isPublic() {
		_ = s.authenticate(c) // A public operation still likes to know who is signed in.
		return nil
	}
	if err := s.authenticate(c); err != nil {
		return err
	}
	return s.authorize(c)
}

// treatBodyAsJSON ignores what a body is labelled as. A missing body counts as an empty object.
func (c *call) treatBodyAsJSON() {
	request := c.Request()
	request.Header.SetContentType(fiber.MIMEApplicationJSON)
	if len(request.Body()) == 0 {
		request.SetBodyString("{}")
	}
}

// secretOf returns a request's bearer token, or else its session cookie. Any other scheme of authorization is a proxy's own.
func (s *Server) secretOf(c *call) (access.Kind, string) {
	scheme, token, _ := strings.Cut(c.Get(fiber.HeaderAuthorization), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return access.Token, strings.TrimSpace(token)
	}
	return access.Session, c.Cookies(s.cookieName(sessionCookie))
}

// authenticate sets the call's credential.
func (s *Server) authenticate(c *call) error {
	kind, secret := s.secretOf(c)
	if secret == "" {
		return fiber.NewError(fiber.StatusUnauthorized, "sign in, or send a token from sluice tokens create")
	}
	authenticate := s.Engine.Auth.Authenticate
	if c.op.ForAgents {
		authenticate = s.Engine.Auth.AuthenticateAgent
	}
	credential, err := authenticate(s.closing, kind, secret)
	isBad := errors.Is(err, auth.ErrBadCredential)
	if isBad && kind == access.Session {
		return fiber.NewError(fiber.StatusUnauthorized, "the session has ended; sign in again")
	}
	if isBad && !s.badTokens.spend(s.proxies.client(c.Ctx)) {
		return errTooManyAttempts
	}
	if err != nil {
		return err
	}
	c.credential = credential
	c.secret = secret
	return nil
}

// authorize checks the caller's role. It sets the call's registry, and the project or run that the path names.
func (s *Server) authorize(c *call) (err error) {
	by := c.caller()
	role := c.op.Role
	if c.op.Everywhere && !by.Grants.Allow(role, access.Everywhere) {
		return auth.Require(by, role, access.Everywhere)
	}
	if !by.Grants.AllowSomewhere(role) {
		return errs.Forbidden(fmt.Sprintf("it takes the role %s; %s is %s", role, by.Person, by.Grants))
	}
	c.registry, err = s.Engine.Projects.Registry(s.closing)
	if err != nil {
		return err
	}
	if name := c.pathValue("project"); name != "" {
		c.project, err = c.registry.SeenBy(by).Find(name)
		if err != nil {
			return err
		}
		return auth.Require(by, role, c.project.Name)
	}
	if id := cmp.Or(c.pathValue("run"), c.pathValue("request")); id != "" {
		if err := s.locate(c, id); err != nil {
			return err
		}
		return auth.Require(by, role, c.registry.NameOf(c.run.Project))
	}
	return nil
}

// locate sets the call's run and request from the start of an id. It looks only in the projects that the caller may see.
func (s *Server) locate(c *call, id string) error {
	paths, err := c.scope("")
	if err != nil {
		return err
	}
	run, request, err := s.Engine.Runs.Locate(s.closing, id, paths)
	if err != nil {
		return err
	}
	if request != "" && c.pathValue("request") == "" {
		return errs.NotFoundf("%s is a request, not a run", request)
	}
	c.run = run
	c.request = cmp.Or(request, run.ID)
	return nil
}

func (c *call) pathValue(name string) string {
	if value, err := url.PathUnescape(c.Params(name)); err == nil {
		return value
	}
	return c.Params(name)
}

// checkQuery refuses a parameter that would be ignored, and a number outside its range.
func (c *call) checkQuery() error {
	for key, value := range c.Request().URI().QueryArgs().All() {
		p, isKnown := c.op.query[string(key)]
		if !isKnown && !c.op.AnyQuery {
			hint := suggest.Clause(string(key), slices.Sorted(maps.Keys(c.op.query)))
			return badRequest("there is no parameter %.80q here%s", key, hint)
		}
		number, err := strconv.ParseInt(string(value), 10, 64)
		if err != nil {
			continue // Only a number has a range.
		}
		if least := p.Schema.Minimum; least != nil && number < *least {
			return badRequest("%s cannot be less than %d", key, *least)
		}
		if most := p.Schema.Maximum; most != nil && number > *most {
			return badRequest("%s cannot be more than %d", key, *most)
		}
	}
	return nil
}

// scope returns the paths of the projects that a list covers.
func (c *call) scope(project string) ([]string, error) { return c.registry.Scope(c.caller(), project) }
