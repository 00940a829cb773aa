// For each line, a statement in hexadecimal: its first syntax error, a tab, and the functions that it calls.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using Microsoft.SqlServer.TransactSql.ScriptDom;

class Calls : TSqlFragmentVisitor {
  readonly HashSet<string> names = new HashSet<string>();

  public override void Visit(FunctionCall call) { names.Add(call.FunctionName.Value); }

  static void Main() {
    for (string line; (line = Console.ReadLine()) != null;) {
      var bytes = Enumerable.Range(0, line.Length / 2).Select(n => Convert.ToByte(line.Substring(2 * n, 2), 16));
      IList<ParseError> errors;
      var tree = new TSql150Parser(true).Parse(new StringReader(Encoding.UTF8.GetString(bytes.ToArray())), out errors);
      var calls = new Calls();
      if (tree != null) tree.Accept(calls);
      var first = errors.Select(e => e.Message.Replace("\n", " ") + " At " + e.Offset).FirstOrDefault();
      Console.WriteLine(first + "\t" + string.Join(" ", calls.names));
    }
  }
}
