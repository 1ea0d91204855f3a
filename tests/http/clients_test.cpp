// Against clients that others wrote. A test is skipped where curl or wrk is not installed.
#include <array>
#include <cstdio>
#include <fstream>

#include "client.hpp"

namespace rondo::testing {
namespace {

Response for_real_clients(const Request& request) {
  if (request.target() == "/fail") throw std::runtime_error("expected");
  if (request.target() != "/stream") return mirror(request).header("X-Method", request.method());
  return Response::stream(200, [](http::BodyWriter body) -> Promise<void> {
    for (int index = 0; index < 3; ++index) co_await body.write(std::to_string(index));
  });
}

class RealClient : public ::testing::Test {
 protected:
  RealClient() {
    const auto start = [] {
      const http::Server server = http::serve_each({}, 2, [](std::size_t) { return for_real_clients; });
      server.on_error([](const std::exception_ptr& failure) { EXPECT_EQ(describe(failure), "expected"); });
      return server.port();
    };
    url = "http://127.0.0.1:" + std::to_string(thread.submit(start).get());
  }

  // What a shell command prints, with the server's address in $url. No proxy of the user's may come between.
  std::string output_of(const std::string& command) const {
    // NOLINTNEXTLINE(bugprone-command-processor): the commands are the tests' own
    FILE* pipe = popen(("export no_proxy='*' url=" + url + "; " + command + " 2>&1").c_str(), "r");
    std::string output;
    std::array<char, 4096> buffer{};
    while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), pipe))
      output.append(buffer.data(), count);
    pclose(pipe);
    return output;
  }

  bool lacks(const std::string& program) const { return output_of("command -v " + program).empty(); }

  std::string file_with(const std::string& text) const {
    std::ofstream(folder / "file") << text;
    return folder / "file";
  }

  LoopThread thread;
  SocketFolder folder;
  std::string url;
};

TEST_F(RealClient, Curl) {
  if (lacks("curl")) GTEST_SKIP() << "curl is not installed";
  const std::string curl = "curl -q -sS --max-time 60 ";
  EXPECT_EQ(output_of(curl + "-w '(%{num_connects})' $url/a $url/stream $url/b"), "/a(1)012(0)/b(0)");
  EXPECT_EQ(output_of(curl + "--http1.0 $url/a $url/stream"), "/a012");
  EXPECT_EQ(output_of(curl + "-w '%{http_code}' $url/fail"), "Internal Server Error\n500");
  EXPECT_PRED2(mentions, output_of(curl + "--head $url/abc"), "Content-Length: 4\r\n");

  const std::string upload = patterned(2 * mebibyte);
  const std::string send =
      curl + "--expect100-timeout 100 -H 'Expect: 100-continue' --data-binary @" + file_with(upload);
  EXPECT_TRUE(output_of(send + " $url/") == "/" + upload);
  EXPECT_TRUE(output_of(send + " -H 'Transfer-Encoding: chunked' $url/") == "/" + upload);
}

TEST_F(RealClient, NodeFetch) {
  ASSERT_FALSE(lacks("node")) << "node is not installed";
  const std::string script = R"(
    const show = async (path, options) => {
      const reply = await fetch(process.env.url + path, options);
      const dated = Math.abs(Date.parse(reply.headers.get('date')) - Date.now()) < 600000;
      console.log(reply.status, reply.headers.get('x-method'), dated, (await reply.text()).trim());
    };
    await show('/é?q=1');
    await show('/', { method: 'PUT', body: new Blob(['str', 'eam']).stream(), duplex: 'half' });
    await show('/a', { method: 'HEAD' });
    await show('/stream');
    await show('/fail');)";
  EXPECT_EQ(output_of("node --no-warnings --input-type=module <" + file_with(script)),
            "200 GET true /%C3%A9?q=1\n200 PUT true /stream\n200 HEAD true \n200 null true 012\n"
            "500 null true Internal Server Error\n");
}

TEST_F(RealClient, Wrk) {
  if (lacks("wrk")) GTEST_SKIP() << "wrk is not installed";
  const std::string script = R"(
    local batch
    init = function() batch = wrk.format("GET", "/a") .. wrk.format("GET", "/stream") end
    request = function() return batch end
    done = function(summary)
      local errors = summary.errors
      print("served:", summary.requests > 0, errors.connect + errors.read + errors.write + errors.status)
    end)";
  EXPECT_PRED2(mentions, output_of("wrk -t1 -c16 -d1s -s " + file_with(script) + " $url/"), "served:\ttrue\t0\n");
}

}  // namespace
}  // namespace rondo::testing
