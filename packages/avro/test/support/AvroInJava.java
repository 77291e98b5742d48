import java.io.*;
import java.math.BigDecimal;
import java.time.*;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;
import org.apache.avro.util.RandomData;

/** Answers each line of tab-separated words with one line, using Apache's Avro library. Bytes are in hex. */
public class AvroInJava {
  static final GenericData PLAIN = new GenericData();
  static final GenericData LOGICAL = new GenericData();

  public static void main(String[] arguments) throws IOException {
    LOGICAL.addLogicalTypeConversion(new Conversions.DecimalConversion());
    LOGICAL.addLogicalTypeConversion(new Conversions.UUIDConversion());
    LOGICAL.addLogicalTypeConversion(new TimeConversions.DateConversion());
    LOGICAL.addLogicalTypeConversion(new TimeConversions.TimestampMillisConversion());
    var output = new PrintStream(System.out, true, "UTF-8");
    var input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = input.readLine()) != null; ) output.println(answer(line.split("\t", -1)));
  }

  static String answer(String[] words) throws IOException {
    Schema schema = new Schema.Parser().parse(words[1]);
    switch (words[0]) {
      case "write":
        return write(LOGICAL, schema, parse(schema, words[2]), false);
      case "read":
        return read(LOGICAL, schema, schema, words[2]).toString();
      case "evolve":
        Schema reader = new Schema.Parser().parse(words[2]);
        var results = new StringJoiner(" ");
        for (Object value : new RandomData(schema, 200, 1L)) {
          String written = write(PLAIN, schema, value, false);
          String evolved = write(PLAIN, reader, read(PLAIN, schema, reader, written), false);
          results.add(written + "," + write(PLAIN, schema, value, true) + "," + evolved);
        }
        return results.toString();
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }

  static Object parse(Schema schema, String text) {
    if (schema.getLogicalType() == null) return schema.getType() == Schema.Type.LONG ? Long.valueOf(text) : text;
    return switch (schema.getLogicalType().getName()) {
      case "decimal" -> new BigDecimal(text);
      case "uuid" -> UUID.fromString(text);
      case "date" -> LocalDate.parse(text);
      default -> Instant.parse(text);
    };
  }

  static String write(GenericData model, Schema schema, Object value, boolean inBlocks) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var factory = new EncoderFactory().configureBlockSize(64);
    Encoder encoder = inBlocks ? factory.blockingBinaryEncoder(bytes, null) : factory.binaryEncoder(bytes, null);
    new GenericDatumWriter<Object>(schema, model).write(value, encoder);
    encoder.flush();
    return HexFormat.of().formatHex(bytes.toByteArray());
  }

  static Object read(GenericData model, Schema writer, Schema reader, String hex) throws IOException {
    Decoder decoder = DecoderFactory.get().binaryDecoder(HexFormat.of().parseHex(hex), null);
    return new GenericDatumReader<Object>(writer, reader, model).read(null, decoder);
  }
}
