package server

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/server/api"
)

const sessionCookie = "sluice_session"

// cookieName ends in the port, since browsers share cookies between all the servers of a host.
func (s *Server) cookieName(name string) string {
	if port := s.url.Port(); port != "" {
		return name + "_" + port
	}
	return name
}

func (s *Server) setCookie(c *call, name, value, sameSite string, expiry time.Time) {
	c.Cookie(&fiber.Cookie{
		Name:     s.cookieName(name),
		Value:    value,
		Path:     "/",
		Expires:  expiry,
		HTTPOnly: true,
		SameSite: sameSite,
		Secure:   s.url.Scheme == "https",
	})
}

// signIn sets the cookie of the session that open gives, within the client's limit of failures.
func (s *Server) signIn(c *call, open func() (access.Credential, error)) error {
	client := s.proxies.client(c.Ctx)
	if !s.signIns.spend(client) {
		return errTooManyAttempts
	}
	session, err := open()
	if err != nil {
		s.log.Warn("sign-in failed", "client", client.String(), "error", err.Error())
		return err
	}
	s.signIns.refund(client)
	c.credential = session
	s.setCookie(c, sessionCookie, session.Secret, fiber.CookieSameSiteStrictMode, session.ExpiresAt)
	return nil
}

func redirectTo(location string) api.OnwardResponse {
	return api.OnwardResponse{Headers: api.OnwardResponseHeaders{Location: location}}
}

func (h handlers) GetSession(ctx context.Context, _ api.GetSessionRequestObject) (api.GetSessionResponseObject, error) {
	session := api.GetSession200JSONResponse{Oidc: h.provider != nil, Demo: h.config.Stories != nil}
	if caller := callOf(ctx).caller(); caller.Person != "" {
		session.Person = caller.Person
		session.Grants = caller.Grants
		session.Groups = caller.Groups
		session.Version = h.config.Version
		session.Stories = h.config.Stories
	}
	return session, nil
}

func (h handlers) SignIn(ctx context.Context, r api.SignInRequestObject) (api.SignInResponseObject, error) {
	return api.SignIn204Response{}, h.signIn(callOf(ctx), func() (access.Credential, error) {
		return h.Engine.Auth.SignIn(ctx, access.Token, strings.TrimSpace(r.Body.Token))
	})
}

func (h handlers) FollowLink(ctx context.Context, r api.FollowLinkRequestObject) (api.FollowLinkResponseObject, error) {
	c := callOf(ctx)
	// A link checker asks for the headers alone, and must not use the link up.
	if c.Method() == fiber.MethodHead {
		return redirectTo("/"), nil
	}
	err := h.signIn(c, func() (access.Credential, error) { return h.Engine.Auth.SignIn(ctx, access.Link, r.Params.Code) })
	if !errors.Is(err, auth.ErrBadCredential) {
		return redirectTo("/"), err
	}
	// A used link is no problem for a browser that is signed in already.
	if c.credential.Person != "" {
		return redirectTo("/"), nil
	}
	return redirectTo("/signin?problem=link"), nil
}

func (h handlers) SignOut(ctx context.Context, _ api.SignOutRequestObject) (api.SignOutResponseObject, error) {
	c := callOf(ctx)
	h.setCookie(c, sessionCookie, "", fiber.CookieSameSiteStrictMode, time.Unix(0, 0))
	if c.credential.Kind != access.Session {
		return api.SignOut204Response{}, nil
	}
	return api.SignOut204Response{}, h.Engine.Auth.SignOut(ctx, c.credential)
}
