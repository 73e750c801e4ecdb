// Finds the entities in each line of its input, with a tagger that was exported with `--input codepoints`.
// It needs onnxruntime's jar and org.json, which Android has built in.
//
//   echo "😀 Ann Lee saw Paris" | java -cp onnxruntime.jar:json.jar Entities.java ner.onnx
import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONObject;

public class Entities {
  public static void main(String[] arguments) throws Exception {
    if (arguments.length != 1) {
      System.err.println("Usage: java Entities.java MODEL.onnx < TEXTS");
      System.exit(2);
    }
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    PrintStream out = new PrintStream(System.out, true, "UTF-8");
    OrtEnvironment environment = OrtEnvironment.getEnvironment();

    try (OrtSession session = environment.createSession(arguments[0])) {
      JSONObject metadata = new JSONObject(session.getMetadata().getCustomMetadata().get("seqfw"));
      JSONArray types = metadata.getJSONObject("strings").optJSONArray("entity_types");
      if (types == null) throw new IllegalArgumentException("Export a tagger, with --input codepoints.");

      String text;
      for (int row = 0; (text = lines.readLine()) != null; row++) {
        // onnxruntime's Java binding garbles an emoji in a string, but not in code points.
        int[] points = text.codePoints().toArray();
        try (OnnxTensor input = OnnxTensor.createTensor(environment, IntBuffer.wrap(points), new long[] {1, points.length});
            OrtSession.Result result = session.run(Map.of("text", input))) {
          long count = tensor(result, "entity_count").getLongBuffer().get(0);
          LongBuffer offsets = tensor(result, "entity_offsets").getLongBuffer();
          LongBuffer indexes = tensor(result, "entity_types").getLongBuffer();
          for (int entity = 0; entity < count; entity++) {
            // The file counts code points, and a String counts UTF-16 units.
            int start = text.offsetByCodePoints(0, (int) offsets.get());
            int end = text.offsetByCodePoints(0, (int) offsets.get());
            String type = types.getString((int) indexes.get());
            out.println(row + "\t" + type + "\t" + start + "\t" + end + "\t" + text.substring(start, end));
          }
        }
      }
    }
  }

  static OnnxTensor tensor(OrtSession.Result result, String name) {
    return (OnnxTensor) result.get(name).get();
  }
}
