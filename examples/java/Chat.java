// Answers each line of its input, with a generator that was exported with `--input codepoints`.
// A line is the most tokens to write, a space, and a question. It needs onnxruntime's jar and org.json.
//
//   echo "64 What is the capital of France?" | java -cp onnxruntime.jar:json.jar Chat.java chat.onnx
import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONObject;

public class Chat {
  public static void main(String[] arguments) throws Exception {
    if (arguments.length != 1) {
      System.err.println("Usage: java Chat.java MODEL.onnx < QUESTIONS");
      System.exit(2);
    }
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream out = new PrintStream(System.out, true, "UTF-8");
    OrtEnvironment environment = OrtEnvironment.getEnvironment();
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_ERROR); // it would warn of each setting

    // `run` refuses a setting, so a direct buffer takes its default's place. Each call reads what it then holds.
    LongBuffer maxLength = ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder()).asLongBuffer();
    options.addInitializer("max_length", OnnxTensor.createTensor(environment, maxLength, new long[] {1}));

    try (OrtSession session = environment.createSession(arguments[0], options)) {
      JSONObject metadata = new JSONObject(session.getMetadata().getCustomMetadata().get("seqfw"));
      JSONArray pieces = metadata.getJSONObject("strings").optJSONArray("pieces");
      if (pieces == null) throw new IllegalArgumentException("Export a generator, with --input codepoints.");

      for (String line; (line = lines.readLine()) != null; ) {
        String[] parts = line.split(" ", 2);
        maxLength.put(0, Long.parseLong(parts[0]));
        int[] points = parts[1].codePoints().toArray();
        try (OnnxTensor input = OnnxTensor.createTensor(environment, IntBuffer.wrap(points), new long[] {1, points.length});
            OrtSession.Result result = session.run(Map.of("text", input))) {
          LongBuffer written = ((OnnxTensor) result.get("pieces").get()).getLongBuffer();
          while (written.hasRemaining()) out.print(pieces.getString((int) written.get()));
          out.println();
        }
      }
    }
  }
}
