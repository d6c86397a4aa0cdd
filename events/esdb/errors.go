package esdb

import (
	"context"
	"errors"
	"fmt"

	client "github.com/EventStore/EventStore-Client-Go/v4/esdb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func hasCode(err error, code client.ErrorCode) bool {
	reported, ok := errors.AsType[*client.Error](err)
	return ok && reported.Code() == code
}

// transient reports whether a new client might do better. An append's outcome is then unknown.
func transient(err error) bool {
	if reported, ok := status.FromError(err); ok {
		switch reported.Code() {
		case codes.Unavailable, codes.Aborted, codes.DeadlineExceeded, codes.Canceled, codes.Internal, codes.Unknown,
			codes.NotFound: // how a follower refuses
			return true
		default:
			return false
		}
	}
	// The client has no code for a call that the server ended in mid-send.
	return hasCode(err, client.ErrorCodeNotLeader) || hasCode(err, client.ErrorCodeConnectionClosed) ||
		hasCode(err, client.ErrorCodeUnknown) || errors.Is(err, context.DeadlineExceeded)
}

// noStream tells a missing stream from a NotFound status, to which the client gives the same code.
func noStream(err error) bool {
	return hasCode(err, client.ErrorCodeResourceNotFound) && status.Code(err) != codes.NotFound
}

// explain says what to do about a refused connection.
func explain(err error) error {
	switch status.Code(err) {
	case codes.Unauthenticated:
		return fmt.Errorf("check the user and password in the URL: %w", err)
	case codes.PermissionDenied:
		return fmt.Errorf("the URL must name a user who may read $all: %w", err)
	default:
		return err
	}
}
