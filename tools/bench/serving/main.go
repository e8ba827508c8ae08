// Command serving posts files to a URL from several connections for some seconds, and prints the
// requests per second and the latencies. It shares the processor with the server, so it does little.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	url := flag.String("url", "", "where to post the files")
	clients := flag.Int("clients", 16, "connections, each with one request in progress")
	duration := flag.Duration("for", 2*time.Second, "how long to start requests for")
	flag.Parse()
	if err := run(*url, flag.Args(), *clients, *duration); err != nil {
		log.Fatal(err)
	}
}

func run(url string, files []string, clients int, duration time.Duration) error {
	var host string
	var requests [][]byte
	for _, path := range files {
		body, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
		if err != nil {
			return err
		}
		var wire bytes.Buffer
		if err := request.Write(&wire); err != nil {
			return err
		}
		host, requests = request.URL.Host, append(requests, wire.Bytes())
	}
	latencies, start := make([][]float64, clients), time.Now()
	var group errgroup.Group
	for client := range clients {
		group.Go(func() (err error) {
			latencies[client], err = post(host, requests, client*len(requests)/clients, start.Add(duration))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	all := slices.Sorted(slices.Values(slices.Concat(latencies...)))
	return json.NewEncoder(os.Stdout).Encode(map[string]float64{
		"rate": float64(len(all)) / time.Since(start).Seconds(), "p50": all[len(all)/2], "p99": all[len(all)*99/100]})
}

// post sends requests in turn, at least one, and returns the milliseconds of each.
func post(host string, requests [][]byte, next int, until time.Time) (latencies []float64, err error) {
	connection, err := net.Dial("tcp", host)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	if err := connection.SetDeadline(until.Add(time.Minute)); err != nil {
		return nil, err
	}
	for replies := bufio.NewReader(connection); latencies == nil || time.Now().Before(until); next++ {
		start := time.Now()
		if _, err := connection.Write(requests[next%len(requests)]); err != nil {
			return nil, err
		}
		reply, err := http.ReadResponse(replies, nil)
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(reply.Body)
		if err != nil || reply.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("%s: %s (%w)", reply.Status, body, err)
		}
		latencies = append(latencies, time.Since(start).Seconds()*1000)
	}
	return latencies, nil
}
