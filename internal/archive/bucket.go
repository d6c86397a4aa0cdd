package archive

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"sitehub/internal/archive/location"
)

const (
	// transferTimeout bounds the transfer of one segment, with its retries.
	transferTimeout = 5 * time.Minute
	maxRetries      = 4
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

func openBucket(at location.Location) (*bucket, error) {
	id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("an archive in S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment of the hub, or of replay")
	}
	client, err := minio.New(at.Endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN")),
		Secure: at.Endpoint.Scheme == "https", Region: at.Region, MaxRetries: maxRetries,
	})
	return &bucket{client, at.Bucket, at.Prefix}, err
}

func (b *bucket) prepare(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix, MaxKeys: 1}) {
		return object.Err
	}
	return ctx.Err()
}

func (b *bucket) put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	options := minio.PutObjectOptions{ContentType: "application/zstd", SendContentMd5: true, DisableMultipart: true}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)), options)
	return err
}

func (b *bucket) get(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	object, err := b.client.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data, err := readSegment(object)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return nil, fs.ErrNotExist
	}
	return data, err
}

func (b *bucket) list(ctx context.Context) (names []string, _ error) {
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix}) {
		if object.Err != nil {
			return nil, object.Err
		}
		names = append(names, strings.TrimPrefix(object.Key, b.prefix))
	}
	return names, ctx.Err()
}

// tidy has nothing to do: an object that is put in one part is stored whole or not at all.
func (*bucket) tidy() error { return nil }
