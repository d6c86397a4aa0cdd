FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/ ./cmd/...

FROM alpine:3.22
# A new volume takes the owner of the folder that it is mounted on.
RUN adduser -D -u 10001 sitehub && install -d -o sitehub -m 700 /data /keys /enrolment
COPY --from=build /out/ /usr/local/bin/
USER sitehub
ENV HUB_DATA=/data SITE_DIR=/data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
CMD ["hub", "serve", "--listen", "0.0.0.0:8080", "--behind-proxy"]
