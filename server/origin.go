package server

import (
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gofiber/fiber/v2"
)

const contentPolicy = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"

var safetyHeaders = [][2]string{
	{fiber.HeaderContentSecurityPolicy, contentPolicy},
	{fiber.HeaderXContentTypeOptions, "nosniff"},
	{fiber.HeaderXFrameOptions, "DENY"},
	{fiber.HeaderReferrerPolicy, "same-origin"},
	{fiber.HeaderCrossOriginResourcePolicy, "same-origin"},
}

// checkOrigin keeps other websites away from the server, also through a visitor's browser.
func (s *Server) checkOrigin(c *fiber.Ctx) error {
	for _, header := range safetyHeaders {
		c.Set(header[0], header[1])
	}
	if s.url.Scheme == "https" && s.config.URL != "" {
		c.Set(fiber.HeaderStrictTransportSecurity, "max-age=31536000")
	}
	host := string(c.Request().Header.Host())
	if !s.isOwnHost(host) {
		problem := fmt.Sprintf("this server is not known as %.200q; start it with --url to give it a name", host)
		return fiber.NewError(fiber.StatusForbidden, problem)
	}
	origin := c.Get(fiber.HeaderOrigin)
	hasOtherOrigin := origin != "" && !s.isOwnOrigin(origin, host)
	fetchSite := c.Get("Sec-Fetch-Site")
	isChangeFromOtherSite := !isReadOnly(c) && (fetchSite == "cross-site" || fetchSite == "same-site")
	if hasOtherOrigin || isChangeFromOtherSite {
		return fiber.NewError(fiber.StatusForbidden, "a page of another site may not call this server")
	}
	if c.Get(fiber.HeaderContentEncoding) != "" {
		return badRequest("a compressed body is not accepted")
	}
	return c.Next()
}

func isReadOnly(c *fiber.Ctx) bool {
	return c.Method() == fiber.MethodGet || c.Method() == fiber.MethodHead
}

// isOwnHost accepts any IP address, but no name other than the server's own. DNS rebinding needs a name that the attacker controls.
func (s *Server) isOwnHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name == strings.ToLower(s.url.Hostname())
}

func (s *Server) isOwnOrigin(origin, host string) bool {
	direct := "http://"
	if s.config.TLSCert != "" {
		direct = "https://"
	}
	return strings.EqualFold(origin, s.URL()) || strings.EqualFold(origin, direct+host)
}
