import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.hive.common.type.Date;
import org.apache.hadoop.hive.common.type.HiveChar;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.common.type.HiveVarchar;
import org.apache.hadoop.hive.common.type.Timestamp;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.BaseCharTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.ListTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.MapTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.PrimitiveTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.StructTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.json.JSONArray;
import org.json.JSONObject;

/** Hive's values as PostgreSQL's literals, and PostgreSQL's JSON as Hive's values. */
final class Values {
  static String literal(Object value, ObjectInspector inspector) {
    if (inspector instanceof StructObjectInspector struct) {
      var fields = new StringJoiner(",", "(", ")");
      for (StructField field : struct.getAllStructFieldRefs()) {
        Object data = struct.getStructFieldData(value, field);
        fields.add(data == null ? "" : quoted(data, field.getFieldObjectInspector()));
      }
      return fields.toString();
    }
    if (inspector instanceof ListObjectInspector list) {
      var elements = new StringJoiner(",", "{", "}");
      for (Object data : list.getList(value)) {
        elements.add(data == null ? "NULL" : quoted(data, list.getListElementObjectInspector()));
      }
      return elements.toString();
    }
    Object plain = ((PrimitiveObjectInspector) inspector).getPrimitiveJavaObject(value);
    return plain instanceof byte[] bytes ? "\\x" + HexFormat.of().formatHex(bytes) : "" + plain;
  }

  private static String quoted(Object value, ObjectInspector inspector) {
    return '"' + literal(value, inspector).replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }

  /** Numbers must come as strings, or the JSON parser would round them. */
  static Object fromJson(Object json, TypeInfo type) throws Exception {
    if (JSONObject.NULL.equals(json)) {
      return null;
    }
    if (type instanceof StructTypeInfo struct) {
      List<Object> fields = new ArrayList<>();
      for (String name : struct.getAllStructFieldNames()) {
        fields.add(fromJson(((JSONObject) json).get(name), struct.getStructFieldTypeInfo(name)));
      }
      return fields;
    }
    if (type instanceof ListTypeInfo list) {
      List<Object> elements = new ArrayList<>();
      for (int i = 0; i < ((JSONArray) json).length(); i++) {
        elements.add(fromJson(((JSONArray) json).opt(i), list.getListElementTypeInfo()));
      }
      return elements;
    }
    if (type instanceof MapTypeInfo map) {
      var entries = new LinkedHashMap<Object, Object>();
      for (var keys = ((JSONObject) json).keys(); keys.hasNext(); ) {
        String key = (String) keys.next();
        entries.put(
            fromJson(key, map.getMapKeyTypeInfo()),
            fromJson(((JSONObject) json).get(key), map.getMapValueTypeInfo()));
      }
      return entries;
    }
    return primitive(json.toString(), (PrimitiveTypeInfo) type);
  }

  private static Object primitive(String text, PrimitiveTypeInfo type) {
    return switch (type.getPrimitiveCategory()) {
      case BOOLEAN -> Boolean.valueOf(text);
      case BYTE -> Byte.valueOf(text);
      case SHORT -> Short.valueOf(text);
      case INT -> Integer.valueOf(text);
      case LONG -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> HiveDecimal.create(text);
      case STRING -> text;
      case VARCHAR -> new HiveVarchar(text, ((BaseCharTypeInfo) type).getLength());
      case CHAR -> new HiveChar(text, ((BaseCharTypeInfo) type).getLength());
      case BINARY -> HexFormat.of().parseHex(text.substring("\\x".length()));
      case DATE -> Date.valueOf(text);
      case TIMESTAMP -> Timestamp.valueOf(text.replace('T', ' ').replace("+00:00", ""));
      default -> throw new IllegalArgumentException(type.getTypeName());
    };
  }
}
