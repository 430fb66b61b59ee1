package server

import (
	"strings"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"
)

// Limits on a request's body. That of a webhook's delivery is the most that GitHub sends.
const (
	MaxBodyBytes     = 1 << 20
	MaxDeliveryBytes = 25 << 20
)

// bodyLimit returns the longest body that a request may have, from its headers alone.
func (s *Server) bodyLimit(header *fasthttp.RequestHeader) int {
	if !header.IsPost() {
		return MaxBodyBytes
	}
	path, _, _ := strings.Cut(string(header.RequestURI()), "?")
	for _, op := range s.spec.operations {
		takesDeliveries := op.ID == "receiveWebhook" || op.ID == "receivePush"
		if takesDeliveries && fiber.RoutePatternMatch(path, op.route) {
			return MaxDeliveryBytes
		}
	}
	return MaxBodyBytes
}
